#include "language/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "language/expression.hpp"
#include "language/types.hpp"

namespace stoker::language {
namespace {

bool uses_sub_groups(std::string_view identifier) {
  return identifier.starts_with("stoker_sub_group_") || identifier.starts_with("stoker_tile_");
}

void add_parameter(Signature& signature, const Syntax& syntax, Extent declaration, Type type) {
  if (type.is_array) type.bytes = 0;
  ParameterKind kind = type.is_handle ? ParameterKind::handle : ParameterKind::value;
  if (type.is_pointer || type.is_array) {
    kind = type.space == Space::local ? ParameterKind::local : ParameterKind::buffer;
  }
  signature.parameters.push_back({.kind = kind,
                                  .name = syntax[declared_name(syntax, declaration)].text,
                                  .declaration = syntax.spell(declaration),
                                  .scalar_type = type.scalar,
                                  .bytes = type.bytes});
  signature.passing.push_back(
      {.alignment = type.alignment,
       .is_constant = kind == ParameterKind::buffer && type.space == Space::constant,
       .is_number = kind == ParameterKind::value && !type.scalar.empty() && type.lanes == 1});
  signature.depends_on_groups |= kind == ParameterKind::local;
}

void read_required_group(Signature& signature, const Syntax& syntax, Extent head) {
  for (std::size_t at = head.first; at < head.last; ++at) {
    if (syntax[at] != "reqd_work_group_size") continue;
    const std::vector<Extent> sizes = syntax.split(syntax.inside(at + 1));
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
      const auto size =
          sizes.size() == 3 ? evaluate(syntax.tokens(sizes[dimension])) : std::nullopt;
      if (size.value_or(0) <= 0) {
        fail(syntax[at].where, "reqd_work_group_size needs three positive numbers");
      }
      signature.required_group.at(dimension) = static_cast<std::size_t>(*size);
    }
  }
}

}  // namespace

bool reveals_groups(std::string_view identifier) {
  const auto starts = [&](std::string_view prefix) { return identifier.starts_with(prefix); };
  // Inline assembly can read the thread's place in its group.
  return one_of(identifier, {"barrier", "local", "__local", "get_group_id", "get_num_groups",
                             "get_num_sub_groups", "get_enqueued_local_size", "get_local_id",
                             "get_local_size", "get_local_linear_id", "asm", "__asm", "__asm__"}) ||
         starts("async_work_group_") || starts("work_group_reduce_") ||
         starts("work_group_scan_") ||
         one_of(identifier, {"work_group_barrier", "work_group_broadcast", "work_group_all",
                             "work_group_any"}) ||
         starts("get_sub_group_") || starts("intel_sub_group_") || uses_sub_groups(identifier);
}

std::vector<Signature> portable_signatures(const Syntax& syntax) {
  const Outline outline(syntax);
  const Types types(syntax, outline);
  const Names grouped = outline.reaching([&](const Function& function) {
    // The built-in atomics have overloads for local memory and use assembly, yet see no group.
    if (function.name.starts_with("stoker_atomic_")) return false;
    const auto tokens = syntax.tokens(function.body);
    const auto standard_sub_group = [](const std::string& name) {
      return name.starts_with("sub_group_");
    };
    return std::any_of(function.calls.begin(), function.calls.end(), standard_sub_group) ||
           std::any_of(tokens.begin(), tokens.end(), [&](const Token& token) {
             return token.is_identifier() &&
                    (reveals_groups(token.text) ||
                     types.named(token.text).value_or(Type{}).space == Space::local);
           });
  });
  const Names sub_grouped = outline.reaching([](const Function& function) {
    return std::any_of(function.calls.begin(), function.calls.end(), uses_sub_groups);
  });

  std::vector<Signature> signatures;
  for (const Function& function : outline.functions) {
    if (!function.is_kernel || !function.has_body) continue;
    Signature& signature = signatures.emplace_back();
    signature.name = function.name;
    signature.depends_on_groups = grouped.contains(function.name);
    signature.uses_sub_groups = sub_grouped.contains(function.name);
    read_required_group(signature, syntax, function.head());
    for (const Extent parameter : parameters_of(syntax, function)) {
      add_parameter(signature, syntax, parameter, types.of(syntax, parameter));
    }
  }
  return signatures;
}

std::vector<Signature> cuda_signatures(const Syntax& syntax) {
  const Syntax nothing({});
  const Types builtin_types(nothing, Outline(nothing));
  std::vector<Signature> signatures;
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    if (syntax[at] != "__global__") continue;
    Function function;
    function.name_at = at;
    while (function.name_at < syntax.size() &&
           (!syntax.is_call(function.name_at) || syntax[function.name_at].text.starts_with("__"))) {
      function.name_at = syntax.next(function.name_at);
    }
    if (syntax[syntax.next(function.name_at + 1)] != "{") continue;

    Signature& signature = signatures.emplace_back();
    signature.name = syntax[function.name_at].text;
    signature.as_written = signature.depends_on_groups = true;
    for (std::size_t back = at; back > 0 && !syntax.is(back - 1, {";", "{", "}"}); --back) {
      if (syntax[back - 1] != "template") continue;
      signature.refusal =
          fmt::format("{}: it is a template; call it from a plain __global__ function",
                      syntax[at].where.text());
    }
    for (const Extent parameter : parameters_of(syntax, function)) {
      Type type = builtin_types.of(syntax, parameter);
      // CUDA lays out its vectors and `half` in its own way, which the driver reports.
      if (type.lanes != 1) type = {.is_pointer = type.is_pointer};
      add_parameter(signature, syntax, parameter, type);
    }
  }
  return signatures;
}

}  // namespace stoker::language
