#include "language/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace stoker::language {
namespace {

bool names_sub_groups(const Token& token) {
  return token.text.starts_with("stoker_sub_group_") || token.text.starts_with("stoker_tile_");
}

bool names_groups(const Token& token, const Token& next) {
  const std::string& word = token.text;
  const auto starts = [&](std::string_view prefix) { return word.starts_with(prefix); };
  // Inline assembly can read the thread's place in its group.
  const bool is_assembly = one_of(word, {"__asm", "__asm__"}) ||
                           (word == "asm" && (next == "(" || next.is_identifier()));
  return is_assembly || names_sub_groups(token) || (starts("sub_group_") && next == "(") ||
         one_of(word, {"barrier", "local", "__local", "get_group_id", "get_num_groups",
                       "get_num_sub_groups", "get_enqueued_local_size", "get_local_id",
                       "get_local_size", "get_local_linear_id", "work_group_barrier",
                       "work_group_broadcast", "work_group_all", "work_group_any"}) ||
         starts("async_work_group_") || starts("work_group_reduce_") ||
         starts("work_group_scan_") || starts("get_sub_group_") || starts("intel_sub_group_");
}

/// Empty for a type that no host array has.
std::string scalar_type_of(const c::Type& type) {
  if (!type.is_number() || type.scalar == c::Scalar::boolean || bytes_of(type.scalar) > 8)
    return "";
  return type.is_enum && bytes_of(type) == 4 ? "int" : std::string(name_of(type.scalar));
}

/// Lists the numbers inside a type, and gives up past a limit that no real record reaches.
class FieldList {
 public:
  static std::vector<Field> of(const c::Type& type) {
    FieldList list;
    const bool has_fields = type.is_aggregate() || type.is_vector();
    if (!has_fields || !is_complete(type) || !list.add(type, "", 0)) return {};
    return std::move(list.fields_);
  }

 private:
  bool add(const c::Type& type, const std::string& name, std::size_t offset) {
    constexpr std::size_t kMaxParts = 4096;
    if (++parts_ > kMaxParts) return false;
    if (type.is_record()) {
      return std::ranges::all_of(type.record->members, [&](const c::Member& member) {
        const char* dot = name.empty() || member.name.empty() ? "" : ".";
        return add(member.type, name + dot + member.name, offset + member.offset);
      });
    }
    // The elements of an array of numbers lie side by side, but for the gaps after three lanes.
    const c::Type* element = &type;
    while (element->is_array()) element = element->target.get();
    if (type.is_array() && (element->is_record() || element->lanes == 3)) {
      for (std::size_t at = 0; at < *type.count; ++at) {
        if (!add(*type.target, fmt::format("{}[{}]", name, at),
                 offset + at * bytes_of(*type.target)))
          return false;
      }
    } else if (const std::string scalar = scalar_type_of(*element); !scalar.empty()) {
      const std::size_t count =
          type.is_array() ? bytes_of(type) / bytes_of(element->scalar) : type.lanes;
      fields_.push_back({name, scalar, offset, count});
    } else {
      fields_.push_back({name, "uchar", offset, bytes_of(type)});
    }
    return true;
  }

  std::vector<Field> fields_;
  std::size_t parts_ = 0;
};

void add_parameter(Signature& signature, const c::Variable& variable, std::string declaration) {
  const c::Type& declared = variable.type;
  const c::Type& type = declared.is_pointer() ? *declared.target : declared;
  ParameterKind kind =
      type.is(c::Type::Kind::handle) ? ParameterKind::handle : ParameterKind::value;
  if (declared.is_pointer())
    kind = type.qualifiers.space == c::Space::local ? ParameterKind::local : ParameterKind::buffer;
  const c::Type* element = &type;
  while (element->is_array()) element = element->target.get();
  const std::string scalar = scalar_type_of(*element);
  signature.parameters.push_back({.kind = kind,
                                  .name = variable.name,
                                  .declaration = std::move(declaration),
                                  .scalar_type = scalar,
                                  .bytes = bytes_of(type),
                                  .fields = FieldList::of(type)});
  signature.passing.push_back(
      {.alignment = alignment_of(type),
       .is_constant = kind == ParameterKind::buffer && type.qualifiers.space == c::Space::constant,
       .is_number = kind == ParameterKind::value && type.is_scalar() && !scalar.empty(),
       .handle_type = kind == ParameterKind::handle ? std::string(name_of(type.handle)) : "",
       .is_written_image =
           kind == ParameterKind::handle && type.access != c::ImageAccess::read_only});
  signature.depends_on_groups |= kind == ParameterKind::local;
}

}  // namespace

bool reveals_groups(std::span<const Token> text) {
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if (text[at].is_identifier() && names_groups(text[at], text[at + 1])) return true;
  }
  return false;
}

std::vector<Signature> portable_signatures(const c::Unit& unit) {
  const auto body_of = [&](const c::Function& function) {
    return unit.syntax.tokens(function.body_tokens.value_or(Extent{}));
  };
  const auto names_local_type = [&](const Token& token) {
    return unit.local_typedefs.contains(token.text);
  };
  const auto grouped = unit.callers_where([&](const c::Function& function) {
    // The built-in atomics and random numbers use assembly, and the atomics have overloads for
    // local memory, yet none of them sees a group.
    return !function.name.starts_with("stoker_atomic_") &&
           !function.name.starts_with("__stoker_random_") &&
           (reveals_groups(body_of(function)) ||
            std::ranges::any_of(body_of(function), names_local_type));
  });
  const auto sub_grouped = unit.callers_where([&](const c::Function& function) {
    return std::ranges::any_of(body_of(function), names_sub_groups);
  });

  std::vector<Signature> signatures;
  for (const c::Function* kernel : unit.kernels()) {
    Signature& signature = signatures.emplace_back();
    signature.name = kernel->name;
    signature.required_group = kernel->required_group;
    signature.depends_on_groups = grouped.contains(kernel);
    signature.uses_sub_groups = sub_grouped.contains(kernel);
    for (const auto& [variable, tokens] : kernel->parameters())
      add_parameter(signature, *variable, unit.syntax.spell(tokens));
  }
  return signatures;
}

}  // namespace stoker::language
