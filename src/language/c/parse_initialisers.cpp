// The Parser's initialisers. Each becomes a list of stores at byte offsets, which then turns into
// assignments or into the bytes of a program variable.

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.hpp"
#include "language/c/literal.hpp"
#include "language/c/parser.hpp"

namespace stoker::language::c {
namespace {

constexpr std::size_t kMaxProgramBytes = 64 * kMiB;

bool is_text_array(const Type& type) {
  return type.is_array() && type.target->is_integer() && bytes_of(*type.target) == 1;
}

/// The program variable whose whole first value an expression reads, as a compound literal's.
const Variable* copied_variable(Operand value) {
  if (value->kind != Expression::Kind::load) return nullptr;
  const Variable* variable = value->operands[0]->variable;
  return variable != nullptr && variable->order && variable->type.qualifiers.is_read_only()
             ? variable
             : nullptr;
}

bool is_known(const InitialPart& part) {
  return part.value == nullptr || part.value->constant || copied_variable(part.value) != nullptr;
}

/// Keeps the value of a number or pointer that never changes, for use in constant expressions.
void remember_constant(Variable& variable, const std::vector<InitialPart>& parts) {
  const Type& type = variable.type;
  if (!type.is_aggregate() && type.qualifiers.is_read_only() && !type.qualifiers.is_volatile &&
      parts.size() == 1) {
    variable.constant = parts[0].value->constant;
  }
}

}  // namespace

/// Reads one initialiser by C's rules for designators and left-out braces.
class Parser::Initialiser {
 public:
  explicit Initialiser(Parser& parser)
      : parser_(parser), cursor_(parser.cursor_), builder_(parser.builder_) {}

  std::vector<InitialPart> read(Type& type) && {
    std::size_t count = 0;
    if (cursor_.at({"{"})) {
      count = braced(type, 0);
    } else if (is_text_array(type) && is_string(cursor_.peek())) {
      count = text(type, 0);
    } else {
      store(type, 0, parser_.assignment());
    }
    if (type.is_array() && !type.count) {
      type.count = count;
      type = parser_.within_limits(type);
    }
    return std::move(parts_);
  }

 private:
  /// An aggregate, and which of its elements or members takes the next value.
  struct Position {
    Type type;
    std::size_t offset;
    std::size_t index = 0;

    [[nodiscard]] bool is_full() const {
      return type.is_array() ? type.count && index >= *type.count
                             : index >= type.record->members.size();
    }
    void advance() { index = type.is_record() && type.record->is_union ? SIZE_MAX : index + 1; }
  };

  void add(const Type& type, std::size_t offset, Operand value) {
    parts_.push_back({offset, type, value});
    written_end_ = std::max(written_end_, offset + bytes_of(type));
  }

  void store(const Type& type, std::size_t offset, Operand value) {
    add(type, offset, builder_.convert(value, type));
  }

  /// A new initialiser for a part drops all that an earlier one said of it.
  void forget(const Type& type, std::size_t offset) {
    if (offset < written_end_) add(type, offset, nullptr);
  }

  /// The element or member at a position, as a position of its own.
  Position enter(const Position& at) {
    if (at.type.is_array())
      return {*at.type.target, at.offset + at.index * bytes_of(*at.type.target)};
    const Record& record = *at.type.record;
    if (record.is_union) {
      std::size_t& chosen =
          union_members_.try_emplace({&record, at.offset}, at.index).first->second;
      if (std::exchange(chosen, at.index) != at.index) forget(at.type, at.offset);
    }
    return {record.members[at.index].type, at.offset + record.members[at.index].offset};
  }

  /// The terminator is left out if the array has no room for it.
  std::size_t text(const Type& array, std::size_t offset) {
    const std::string bytes = parser_.strings();
    forget(array, offset);
    for (std::size_t at = 0; at < std::min(bytes.size(), array.count.value_or(SIZE_MAX)); ++at)
      store(*array.target, offset + at, builder_.integer(bytes[at], Scalar::i8));
    return bytes.size() + 1;
  }

  /// Whether strings stand here, as the whole of an element.
  [[nodiscard]] bool at_text() const {
    std::size_t count = 0;
    while (is_string(cursor_.peek(count))) ++count;
    return count != 0 && (cursor_.peek(count) == "," || cursor_.peek(count) == "}");
  }

  void end_element() {
    if (!cursor_.at({"}"})) cursor_.expect(",");
  }

  void braced_value(const Type& type, std::size_t offset) {
    std::vector<Operand> values;
    for (; !cursor_.accept("}"); end_element()) {
      if (cursor_.at({"{"}) && values.empty()) {
        braced(type, offset);
        end_element();
        return cursor_.expect("}");
      }
      values.push_back(builder_.value(parser_.assignment()));
    }
    if (values.empty()) return store(type, offset, builder_.integer(0));
    if (!type.is_vector()) return store(type, offset, values[0]);
    // Compilers disagree on the other lanes of `{1}`, but not on those of `{0}`.
    const Operand first = values[0];
    if (values.size() == 1 && first->type.is_scalar() &&
        !(first->constant && first->constant->lanes[0] == 0)) {
      builder_.fail(fmt::format("{} needs {} components, but has 1", describe(type), type.lanes));
    }
    store(type, offset, builder_.vector(type, values));
  }

  /// Moves to what the designators name. Gives the last index of a GNU range, such as `[2 ... 5]`.
  std::optional<std::size_t> designate(std::vector<Position>& path) {
    constexpr SignedBits kMaxIndex = 1 << 26;
    const auto index_in = [&](const Type& array) {
      const SignedBits index = parser_.integer_constant();
      if (index < 0 || index >= array.count.value_or(kMaxIndex))
        builder_.fail("this index is outside the array");
      return static_cast<std::size_t>(index);
    };
    path.erase(path.begin() + 1, path.end());
    std::optional<std::size_t> last;
    for (bool is_first = true; !last && cursor_.at({".", "["}); is_first = false) {
      if (!is_first) path.push_back(enter(path.back()));
      const Type type = path.back().type;
      if (cursor_.take() == "[") {
        if (!type.is_array()) builder_.fail(fmt::format("{} is not an array", describe(type)));
        path.back().index = index_in(type);
        if (cursor_.accept("...")) last = index_in(type);
        cursor_.expect("]");
        continue;
      }
      const std::string& name = cursor_.take_identifier().text;
      const auto steps =
          type.is_record() ? path_to_member(*type.record, name) : std::vector<std::size_t>{};
      if (steps.empty()) builder_.fail(fmt::format("{} has no member {}", describe(type), name));
      for (std::size_t step = 0; step < steps.size(); ++step) {
        if (step != 0) path.push_back(enter(path.back()));
        path.back().index = steps[step];
      }
    }
    cursor_.expect("=");
    return last;
  }

  /// Reads the value for the path's last position. Without braces, a value that does not fit an
  /// aggregate as a whole starts on that aggregate's first part.
  void element(std::vector<Position>& path) {
    Position target = enter(path.back());
    if (cursor_.at({"{"})) {
      braced(target.type, target.offset);
      return;
    }
    const Operand value = at_text() ? nullptr : builder_.value(parser_.assignment());
    for (; target.type.is_aggregate(); target = enter(target)) {
      if (value == nullptr && is_text_array(target.type)) {
        text(target.type, target.offset);
        return;
      }
      if (value != nullptr && same_type(value->type, target.type)) break;
      if (target.is_full()) builder_.fail("an empty struct or array needs braces of its own");
      path.push_back(target);
    }
    store(target.type, target.offset, value != nullptr ? value : parser_.assignment());
  }

  /// Repeats the parts from `first` on for the rest of a range of indices.
  void repeat(std::size_t first, Position& array, std::size_t last_index) {
    const std::vector<InitialPart> once(parts_.begin() + static_cast<std::ptrdiff_t>(first),
                                        parts_.end());
    const std::size_t stride = bytes_of(*array.type.target);
    for (std::size_t shift = stride; array.index < last_index; ++array.index, shift += stride) {
      forget(*array.type.target, array.offset + (array.index + 1) * stride);
      for (const InitialPart& part : once) {
        if (!is_known(part)) builder_.fail("a range of indices needs a constant value");
        add(part.type, part.offset + shift, part.value);
      }
      parser_.spend_program_bytes(sizeof(InitialPart) * (once.size() + 1));
    }
  }

  /// Gives the number of elements that an array needs for it.
  std::size_t braced(const Type& type, std::size_t offset) {
    cursor_.expect("{");
    if (!type.is_aggregate()) {
      braced_value(type, offset);
      return 1;
    }
    if (type.is_record() && !is_complete(type))
      builder_.fail(fmt::format("{} is not defined", describe(type)));
    std::size_t count = 0;
    if (is_text_array(type) && at_text()) {
      count = text(type, offset);
      end_element();
      cursor_.expect("}");
      return count;
    }
    forget(type, offset);
    for (std::vector<Position> path{{type, offset}}; !cursor_.accept("}"); end_element()) {
      const auto last_index = cursor_.at({".", "["}) ? designate(path) : std::nullopt;
      for (; path.size() > 1 && path.back().is_full(); path.back().advance()) path.pop_back();
      if (type.count == 0) builder_.fail("a flexible or empty array cannot have values");
      if (path.back().is_full()) {
        // Clang drops the values that are too many.
        cursor_.move_to(
            cursor_.syntax().find({cursor_.position(), cursor_.syntax().size()}, {",", "}"}));
        continue;
      }
      const std::size_t first_part = parts_.size();
      const std::size_t depth = path.size();
      element(path);
      if (last_index) repeat(first_part, path[depth - 1], *last_index);
      count = std::max(count, path[0].index + 1);
      path.back().advance();
    }
    return count;
  }

  Parser& parser_;
  Cursor& cursor_;
  Builder& builder_;
  std::vector<InitialPart> parts_;
  std::size_t written_end_ = 0;
  std::map<std::pair<const Record*, std::size_t>, std::size_t> union_members_;
};

std::vector<InitialPart> Parser::initialiser(Type& type) { return Initialiser(*this).read(type); }

void Parser::spend_program_bytes(std::size_t bytes) {
  program_bytes_ += bytes;
  if (program_bytes_ > kMaxProgramBytes)
    exceed(cursor_.where(), "the program's constants take over 64 MiB");
}

std::vector<Operand> Parser::initial_stores(Variable& variable,
                                            const std::vector<InitialPart>& parts) {
  // A table that never changes need not be copied to every item's private memory.
  const Type& type = variable.type;
  const bool is_table = type.is_aggregate() && std::ranges::all_of(parts, is_known);
  if (is_table && type.is_array() && type.qualifiers.is_const) {
    variable.storage = Variable::Storage::program;
    define_program_variable(variable, parts);
    return {};
  }
  // NVRTC takes seconds over some thousands of stores, so a long table is copied instead.
  constexpr std::size_t kMaxStores = 256;
  if (is_table && parts.size() > kMaxStores) {
    Variable& table =
        builder_.new_variable("", qualified(type, {.is_const = true}), Variable::Storage::program);
    define_program_variable(table, parts);
    return {builder_.add({.kind = Expression::Kind::built_in,
                          .type = {},
                          .operands = {builder_.address(builder_.part(variable, type, 0)),
                                       builder_.address(builder_.variable(table))},
                          .operation = "__copy",
                          .has_effects = true})};
  }
  remember_constant(variable, parts);
  std::size_t covered = 0;
  for (const InitialPart& part : parts) {
    if (part.offset == covered) covered += bytes_of(part.type);
  }
  std::vector<Operand> stores;
  const auto add_store = [&](const InitialPart& part) {
    const Operand place = builder_.part(variable, part.type, part.offset);
    stores.push_back(part.value != nullptr ? builder_.assign(place, part.value)
                                           : builder_.add({.kind = Expression::Kind::clear,
                                                           .type = {},
                                                           .operands = {place},
                                                           .has_effects = true}));
  };
  if (covered < bytes_of(type)) add_store({0, type, nullptr});
  std::ranges::for_each(parts, add_store);
  return stores;
}

void Parser::define_program_variable(Variable& variable, const std::vector<InitialPart>& parts) {
  if (!is_complete(variable.type)) fail(fmt::format("the size of {} is not known", variable.name));
  spend_program_bytes(bytes_of(variable.type));
  variable.bytes.assign(bytes_of(variable.type), '\0');
  auto& addresses = variable.addresses;
  for (const InitialPart& part : parts) {
    if (!is_known(part)) fail(fmt::format("the value of {} is not a constant", variable.name));
    const std::size_t size = bytes_of(part.type);
    addresses.erase(addresses.lower_bound(part.offset), addresses.lower_bound(part.offset + size));
    std::string bytes;
    if (part.value == nullptr) {
      spend_program_bytes(size);
    } else if (const Variable* copied = copied_variable(part.value)) {
      spend_program_bytes(size);
      bytes = copied->bytes;
      for (const auto& [offset, address] : copied->addresses)
        addresses[part.offset + offset] = address;
    } else if (const Constant& known = *part.value->constant; known.base != nullptr) {
      if (!known.base->order)
        fail(fmt::format("{} must be defined before a constant holds its address",
                         known.base->name));
      if (part.offset % size != 0) fail("a constant cannot hold an address that is not aligned");
      addresses[part.offset] = known;
    } else {
      for (const Bits lane : known.lanes)
        bytes += memory_of(lane, part.type.is_pointer() ? Scalar::u64 : part.type.scalar);
    }
    bytes.resize(size);
    variable.bytes.replace(part.offset, size, bytes);
  }
  remember_constant(variable, parts);
  variable.order = definitions_++;
}

Operand Parser::compound_literal(Type type) {
  const bool is_fixed = function_ == nullptr || type.qualifiers.space == Space::constant;
  const std::vector<InitialPart> parts = initialiser(type);
  Variable& variable = builder_.new_variable(
      "", type, is_fixed ? Variable::Storage::program : Variable::Storage::temporary);
  if (is_fixed) {
    variable.type.qualifiers.is_const = true;
    define_program_variable(variable, parts);
    return builder_.variable(variable);
  }
  std::vector<Operand> steps = initial_stores(variable, parts);
  steps.push_back(builder_.address(builder_.variable(variable)));
  Expression literal = *builder_.dereference(builder_.sequence(std::move(steps)));
  if (!type.is_aggregate()) literal.constant = parts.back().value->constant;
  return builder_.add(std::move(literal));
}

Operand Parser::string_constant(const std::string& bytes) {
  const Type letter = qualified(number(Scalar::i8), {.space = Space::constant});
  Variable& variable =
      builder_.new_variable("", array_of(letter, bytes.size() + 1), Variable::Storage::program);
  define_program_variable(variable, {});
  variable.bytes.replace(0, bytes.size(), bytes);
  return builder_.variable(variable);
}

}  // namespace stoker::language::c
