#include "language/cuda_signatures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "language/c/type.hpp"
#include "language/outline.hpp"

namespace stoker::language {
namespace {

/// The number that the words before a parameter's name or star spell.
std::optional<c::Type> number_named(const Syntax& syntax, Extent words) {
  std::optional<c::Type> type;
  for (std::size_t at = words.first; at < words.last; ++at) {
    if (syntax.is(at, {"const", "volatile", "__grid_constant__", "signed", "unsigned", "int"}))
      continue;
    type = c::predefined_type(syntax[at].text);
    // CUDA lays out its vectors in its own way.
    if (!type || !type->is_scalar() || type->scalar == c::Scalar::boolean) return std::nullopt;
  }
  if (!type && syntax.mentions(words, {"int", "signed", "unsigned"}))
    type = c::number(c::Scalar::i32);
  if (type && syntax.mentions(words, {"unsigned"}))
    type = c::number(c::integer_of(bytes_of(*type), false));
  return type;
}

void add_cuda_parameter(Signature& signature, const Syntax& syntax, Extent declaration) {
  const std::size_t name = declared_name(syntax, declaration);
  // A star among a template's arguments makes no pointer.
  std::size_t first = name;
  while (first > declaration.first && !syntax.is(first - 1, {">", ">>"})) --first;
  const std::size_t star = syntax.find({first, name}, {"*"});
  const bool is_pointer = star != name || syntax[name + 1] == "[";
  const bool points_to_pointer = syntax.mentions({star + 1, name}, {"*"});
  const auto type =
      points_to_pointer ? std::nullopt : number_named(syntax, {declaration.first, star});
  signature.parameters.push_back({.kind = is_pointer ? ParameterKind::buffer : ParameterKind::value,
                                  .name = syntax[name].text,
                                  .declaration = syntax.spell(declaration),
                                  .scalar_type = type ? std::string(name_of(type->scalar)) : "",
                                  .bytes = type ? bytes_of(*type) : 0});
  signature.passing.push_back({.alignment = type ? alignment_of(*type) : 1,
                               .is_number = !is_pointer && type,
                               .is_unknown = !is_pointer && !type});
}

/// The compiler tells a number's size, and whether it is floating. It does not tell a pointer from
/// a 64-bit integer.
bool agrees(const Parameter& compiled, const Parameter& read) {
  const auto is_floating = [](const Parameter& one) {
    return one_of(one.scalar_type, {"float", "double"});
  };
  if (compiled.scalar_type.empty() || (read.kind == ParameterKind::value && read.bytes == 0))
    return true;
  return read.kind == ParameterKind::value && read.bytes == compiled.bytes &&
         is_floating(read) == is_floating(compiled);
}

}  // namespace

std::vector<Signature> cuda_signatures(const Syntax& syntax) {
  std::vector<Signature> signatures;
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    if (syntax[at] != "__global__") continue;
    Function function;
    function.name_at = at;
    while (function.name_at < syntax.size() &&
           (!syntax.is_call(function.name_at) || syntax[function.name_at].text.starts_with("__"))) {
      function.name_at = syntax.next(function.name_at);
    }
    const std::size_t after = syntax.next(function.name_at + 1);
    if (!syntax.is(after, {"{", "noexcept"})) continue;

    Signature& signature = signatures.emplace_back();
    signature.name = syntax[function.name_at].text;
    signature.as_written = signature.depends_on_groups = true;
    for (std::size_t back = at; back > 0 && !syntax.is(back - 1, {";", "{", "}"}); --back) {
      if (syntax[back - 1] != "template") continue;
      signature.refusal =
          fmt::format("{}: it is a template; call it from a plain __global__ function",
                      syntax[at].where.text());
    }
    for (const Extent parameter : parameters_of(syntax, function))
      add_cuda_parameter(signature, syntax, parameter);
    at = after;
  }
  return signatures;
}

std::vector<Signature> reconcile(std::vector<Signature> compiled,
                                 const std::vector<Signature>& read) {
  std::vector<Signature> kernels;
  for (Signature kernel : read) {
    const auto made = std::ranges::find_if(compiled, [&](const Signature& other) {
      return other.name == kernel.name &&
             std::ranges::equal(other.parameters, kernel.parameters, agrees);
    });
    if (!kernel.refusal.empty()) kernels.push_back(kernel);
    if (!kernel.refusal.empty() || made == compiled.end()) continue;
    for (std::size_t at = 0; at < kernel.parameters.size(); ++at) {
      // The compiler has seen through a typedef of a floating type.
      const Parameter& seen = made->parameters[at];
      if (!kernel.passing[at].is_unknown || !one_of(seen.scalar_type, {"float", "double"}))
        continue;
      kernel.parameters[at].scalar_type = seen.scalar_type;
      kernel.parameters[at].bytes = seen.bytes;
      kernel.passing[at] = made->passing[at];
    }
    kernels.push_back(std::move(kernel));
    compiled.erase(made);
  }
  for (Signature& kernel : compiled) {
    const auto has_name = [&](const Signature& other) { return other.name == kernel.name; };
    if (std::ranges::none_of(kernels, has_name)) kernels.push_back(std::move(kernel));
  }
  return kernels;
}

}  // namespace stoker::language
