// The Builder's places, which C calls lvalues, and the assignments to them.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "language/c/builder.hpp"

namespace stoker::language::c {

using Kind = Expression::Kind;

namespace {

/// The lanes that a swizzle names. Empty if it is not valid for a vector of that many.
std::vector<std::size_t> swizzle_picks(std::string_view name, std::size_t lanes) {
  std::vector<std::size_t> picks;
  if (one_of(name, {"lo", "hi", "even", "odd"})) {
    // Three lanes count as four here.
    const std::size_t half = (lanes + 1) / 2;
    const std::size_t first = name == "hi" ? half : name == "odd" ? 1 : 0;
    const std::size_t stride = one_of(name, {"even", "odd"}) ? 2 : 1;
    for (std::size_t at = 0; at < half; ++at) picks.push_back(first + at * stride);
    return picks;
  }
  const bool is_numeric = name.starts_with('s') || name.starts_with('S');
  const std::string_view letters = is_numeric ? "0123456789abcdefABCDEF" : "xyzwrgba";
  for (const char letter : name.substr(is_numeric ? 1 : 0)) {
    const std::size_t at = letters.find(letter);
    if (at == std::string_view::npos) return {};
    picks.push_back(!is_numeric ? at % 4 : at < 16 ? at : at - 6);
    if (picks.back() >= lanes) return {};
  }
  const std::size_t count = picks.size();
  return count <= 4 || count == 8 || count == 16 ? picks : std::vector<std::size_t>{};
}

std::optional<Constant> moved(std::optional<Constant> address, std::size_t bytes) {
  if (address) address->lanes[0] = wrapped(address->lanes[0] + bytes, Scalar::u64);
  return address;
}

}  // namespace

Variable& Builder::new_variable(std::string name, Type type, Variable::Storage storage) {
  return unit_.variables.emplace_back(
      Variable{std::move(name), unit_.variables.size(), std::move(type), storage});
}

Operand Builder::variable(const Variable& variable) {
  if (!variable.refusal.empty()) throw Unsupported(variable.refusal);
  const bool is_fixed = variable.storage == Variable::Storage::program;
  return add({.kind = Kind::variable,
              .type = variable.type,
              .variable = &variable,
              .is_place = true,
              .constant = variable.constant,
              .address = is_fixed ? std::optional(Constant{{0}, &variable}) : std::nullopt});
}

Operand Builder::dereference(Operand pointer) {
  pointer = value(pointer);
  if (!pointer->type.is_pointer())
    fail(fmt::format("{} is not a pointer", describe(pointer->type)));
  return add({.kind = Kind::dereference,
              .type = *pointer->type.target,
              .operands = {pointer},
              .is_place = true,
              .address = pointer->constant});
}

Operand Builder::address_as(Operand place, Type pointee) {
  Type type = pointer_to(std::move(pointee));
  if (place->address) return constant(type, *place->address);
  if (place->kind == Kind::dereference) return convert(place->operands[0], type);
  return add({.kind = Kind::address, .type = std::move(type), .operands = {place}});
}

Operand Builder::address(Operand place) {
  if (!place->is_place || place->kind == Kind::swizzle || place->type.is_handle())
    fail("this operand has no address");
  return address_as(place, place->type);
}

Operand Builder::index(Operand left, Operand right) {
  if (!left->type.is_vector()) return dereference(binary("+", left, right));
  right = value(right);
  if (!right->type.is_integer()) fail("an index must be an integer");
  return lane(left, right);
}

Operand Builder::lane(Operand vector, Operand index) {
  const Type& whole = vector->type;
  std::optional<std::size_t> fixed;
  if (index->constant && index->constant->lanes[0] < whole.lanes)
    fixed = static_cast<std::size_t>(index->constant->lanes[0]);
  if (vector->kind == Kind::swizzle) {
    if (fixed) return lane(vector->operands[0], integer(vector->picks[*fixed]));
    vector = value(vector);
  }
  std::optional<Constant> known;
  if (fixed && vector->constant) known = {{vector->constant->lanes[*fixed]}};
  if (known && !vector->is_place) return constant(number(whole.scalar), *known);
  return add({.kind = Kind::lane,
              .type = part_of(vector->type, number(whole.scalar), 0),
              .operands = {vector, index},
              .is_place = vector->is_place,
              .constant = known});
}

Operand Builder::swizzle(Operand vector, std::vector<std::size_t> picks) {
  if (picks.size() == 1) {
    // The lane that three lanes lack is there in memory, but not in a swizzle of three.
    const bool is_missing = vector->kind == Kind::swizzle && picks[0] == vector->type.lanes;
    return lane(is_missing ? value(vector) : vector, integer(picks[0]));
  }
  if (vector->kind == Kind::swizzle && *std::ranges::max_element(picks) < vector->type.lanes) {
    for (std::size_t& pick : picks) pick = vector->picks[pick];
    vector = vector->operands[0];
  } else if (vector->kind == Kind::swizzle) {
    vector = value(vector);
  }
  const Type type = qualified(number(vector->type.scalar, picks.size()), vector->type.qualifiers);
  if (vector->constant && !vector->is_place) {
    Constant known;
    for (const std::size_t pick : picks)
      known.lanes.push_back(pick < vector->type.lanes ? vector->constant->lanes[pick] : 0);
    return constant(type, known);
  }
  return add({.kind = Kind::swizzle,
              .type = type,
              .operands = {vector},
              .picks = std::move(picks),
              .is_place = vector->is_place});
}

Operand Builder::member(Operand whole, const std::string& name) {
  const auto lacks = [&] {
    return fmt::format("{} has no member {}", describe(whole->type), name);
  };
  if (whole->type.is_vector()) {
    std::vector<std::size_t> picks = swizzle_picks(name, whole->type.lanes);
    if (picks.empty()) fail(lacks());
    return swizzle(whole, std::move(picks));
  }
  if (!whole->type.is_record()) fail(lacks());
  const std::vector<std::size_t> path = path_to_member(*whole->type.record, name);
  if (path.empty()) fail(lacks());
  if (!whole->is_place) {
    const Operand copy = variable(new_variable("", whole->type, Variable::Storage::temporary));
    whole = dereference(sequence({assign(copy, whole), address(copy)}));
  }
  for (const std::size_t at : path) {
    const Member& found = whole->type.record->members[at];
    whole = add({.kind = Kind::member,
                 .type = part_of(whole->type, found.type, found.offset),
                 .operands = {whole},
                 .picks = {at},
                 .is_place = true,
                 .address = moved(whole->address, found.offset)});
  }
  return whole;
}

Operand Builder::part(const Variable& variable, const Type& type, std::size_t offset) {
  Type writable = part_of(variable.type, type, offset);
  writable.qualifiers.is_const = false;
  const Operand whole =
      add({.kind = Kind::variable, .type = writable, .variable = &variable, .is_place = true});
  if (!variable.type.is_aggregate() || same_type(variable.type, type)) return whole;
  const Operand start = address_as(whole, number(Scalar::i8));
  return dereference(
      convert(binary("+", start, integer(offset, Scalar::u64)), pointer_to(std::move(writable))));
}

void Builder::require_writable(Operand place) const {
  if (!place->is_place || place->type.is_array() || !is_complete(place->type))
    fail("this operand cannot be assigned to");
  if (place->type.qualifiers.is_read_only())
    fail("this operand is const, and cannot be assigned to");
}

/// The same place, such that naming it again repeats no side effect.
Operand Builder::stable(Operand place, std::vector<Operand>& steps) {
  if (!place->has_effects) return place;
  if (place->kind == Kind::swizzle) return swizzle(stable(place->operands[0], steps), place->picks);
  return dereference(saved(address(place), steps));
}

Operand Builder::assign(Operand place, Operand source) {
  require_writable(place);
  source = convert(source, place->type);
  if (place->kind != Kind::swizzle) {
    return add({.kind = Kind::assign,
                .type = unqualified(place->type),
                .operands = {place, source},
                .has_effects = true});
  }
  const std::vector<std::size_t>& picks = place->picks;
  if (std::set(picks.begin(), picks.end()).size() != picks.size())
    fail("a swizzle that names a lane twice cannot be assigned to");
  std::vector<Operand> steps;
  source = saved(source, steps);
  // The vector's address may be read from one of the lanes that are written.
  Operand vector = place->operands[0];
  if (vector->kind != Kind::variable) vector = dereference(saved(address(vector), steps));
  for (std::size_t at = 0; at < picks.size(); ++at)
    steps.push_back(assign(lane(vector, integer(picks[at])), lane(source, integer(at))));
  steps.push_back(source);
  return sequence(std::move(steps));
}

Operand Builder::update(std::string_view operation, Operand place, Operand source,
                        bool gives_old_value) {
  require_writable(place);
  std::vector<Operand> steps;
  // C reads the place only after any call in the source has returned.
  source = value(source);
  if (source->has_effects) source = saved(source, steps);
  place = stable(place, steps);
  const Operand old = gives_old_value ? saved(place, steps) : value(place);
  steps.push_back(assign(place, binary(operation, old, source)));
  if (gives_old_value) steps.push_back(old);
  return sequence(std::move(steps));
}

}  // namespace stoker::language::c
