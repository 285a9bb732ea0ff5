#include "language/hidden_arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "language/c/built_in_functions.hpp"
#include "language/outline.hpp"

namespace stoker::language {
namespace {

using c::asks_position;

void append_parameter(Syntax& syntax, const Function& function, const std::string& parameter) {
  const Extent list = syntax.inside(function.name_at + 1);
  const bool is_first = parameters_of(syntax, function).empty();
  if (is_first) syntax.erase(list);
  syntax.insert_before(list.last, is_first ? parameter : ", " + parameter);
}

/// Lets the kernel assign to a pointer parameter.
void drop_top_level_const(Syntax& syntax, Extent parameter) {
  const std::size_t name = declared_name(syntax, parameter);
  if (syntax[name + 1] == "[") return;
  for (std::size_t at = name; at-- > parameter.first && syntax[at] != "*";) {
    if (syntax[at] == "const") syntax.replace(at, "");
  }
}

/// PoCL knows an image or a sampler by its type's name, and passes it wrongly under a typedef's.
void spell_out_handle(Syntax& syntax, Extent parameter, const std::string& name,
                      const Passing& passing) {
  if (syntax.mentions(parameter, {passing.handle_type})) return;
  syntax.erase(parameter);
  syntax.replace(parameter.first,
                 fmt::format("{}{} {}", passing.is_written_image ? "write_only " : "",
                             passing.handle_type, name));
}

void open_kernel(Syntax& syntax, const Function& kernel, const Signature& signature,
                 const Target& target) {
  std::string prologue;
  std::size_t offsets = 0;
  const std::vector<Extent> parameters = parameters_of(syntax, kernel);
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const Parameter& parameter = signature.parameters[index];
    if (parameter.kind == ParameterKind::handle)
      spell_out_handle(syntax, parameters[index], parameter.name, signature.passing[index]);
    if (parameter.kind != ParameterKind::buffer || target.features.has_pointers ||
        signature.passing[index].is_constant) {
      continue;
    }
    prologue +=
        fmt::format("{0} = (global void*)((global char*){0} + __stoker_hidden.offsets[{1}]);",
                    parameter.name, offsets++);
    drop_top_level_const(syntax, parameters[index]);
  }

  if (offsets == 0) {
    append_parameter(syntax, kernel, "const __stoker_launch __stoker_at");
  } else {
    const std::string type = "__stoker_hidden_" + kernel.name;
    syntax.insert_before(
        kernel.whole.first,
        fmt::format("typedef struct {{ __stoker_launch at; ulong offsets[{}]; }} {};", offsets,
                    type));
    append_parameter(syntax, kernel, fmt::format("const {} __stoker_hidden", type));
    prologue += "const __stoker_launch __stoker_at = __stoker_hidden.at;";
  }
  if (!signature.depends_on_groups) prologue += "if (__stoker_is_padding(__stoker_at)) return;";
  // This pragma must come first in its block.
  std::size_t start = kernel.body.first;
  while (syntax[start].kind == TokenKind::pragma &&
         syntax[start].text.find("FP_CONTRACT") != std::string::npos)
    ++start;
  syntax.insert_after(start - 1, prologue);
  syntax.replace(kernel.name_at, placeholder(kernel.name));
}

/// Intel's compilers choose a width for each kernel, unless it asks for one.
void require_sub_group_size(Syntax& syntax, const Function& kernel, const Target& target) {
  if (target.features.sub_group_size == 1 || target.instructions.vendor != Vendor::intel) return;
  syntax.insert_before(kernel.whole.first,
                       fmt::format("__attribute__((intel_reqd_sub_group_size({})))",
                                   target.features.sub_group_size));
}

void strip_kernel_qualifiers(Syntax& syntax, const Function& function) {
  const Extent head = function.head();
  for (std::size_t at = head.first; at < head.last; at = syntax.next(at)) {
    if (syntax.is(at, {"kernel", "__kernel"})) syntax.replace(at, "");
    if (is_attribute(syntax[at])) syntax.erase({at, syntax.next(at + 1)});
  }
}

}  // namespace

Syntax separate_called_kernels(Syntax syntax) {
  const Outline outline(syntax);
  Names kernels;
  for (const Function& function : outline.functions) {
    if (function.is_kernel) kernels.insert(function.name);
  }
  const auto body_of = [](const std::string& kernel) { return "__stoker_body_" + kernel; };
  Names called;
  for (const Function& function : outline.functions) {
    for (std::size_t at = function.body.first; at < function.body.last; ++at) {
      const std::string& name = syntax[at].text;
      // The functions are about to get other names.
      if (syntax.is(at, {"__func__", "__FUNCTION__"})) syntax.replace(at, quote(function.name));
      // There is no recursion, so a kernel that seems to call itself calls a built-in.
      if (!syntax.is_call(at) || !kernels.contains(name) || name == function.name) continue;
      called.insert(name);
      syntax.replace(at, body_of(name));
    }
  }
  for (const Function& function : outline.functions) {
    if (!called.contains(function.name)) {
      if (kernels.contains(function.name) && !function.has_body) syntax.erase(function.whole);
      continue;
    }
    strip_kernel_qualifiers(syntax, function);
    syntax.replace(function.name_at, body_of(function.name));
    if (!function.has_body) continue;
    std::vector<std::string> names;
    for (const Extent parameter : parameters_of(syntax, function)) {
      names.push_back(syntax[declared_name(syntax, parameter)].text);
    }
    syntax.insert_after(function.body.last,
                        fmt::format("{} {{ {}({}); }}", syntax.spell(function.head()),
                                    body_of(function.name), fmt::join(names, ", ")));
  }
  return std::move(syntax).edited();
}

Syntax add_hidden_arguments(Syntax syntax, const std::vector<Signature>& signatures,
                            const Target& target) {
  const Outline outline(syntax);
  Names asking = outline.reaching([](const Function& function) {
    return std::any_of(function.calls.begin(), function.calls.end(), asks_position);
  });
  for (const Signature& signature : signatures) asking.erase(signature.name);
  // The functions over a whole group shuffle too, though they take a group of any size.
  const Names shuffling = outline.reaching(
      [](const Function& function) { return function.name == "__stoker_shuffle"; });

  auto signature = signatures.begin();
  for (const Function& function : outline.functions) {
    if (function.is_kernel) {
      if (signature == signatures.end() || signature->name != function.name ||
          signature->parameters.size() != parameters_of(syntax, function).size()) {
        fail(syntax[function.name_at].where, "cannot follow the declaration of this kernel");
      }
      open_kernel(syntax, function, *signature, target);
      if (signature->uses_sub_groups || shuffling.contains(function.name))
        require_sub_group_size(syntax, function, target);
      ++signature;
    } else if (asking.contains(function.name)) {
      append_parameter(syntax, function, "const __stoker_launch __stoker_at");
    }
    for (std::size_t at = function.body.first; at < function.body.last; ++at) {
      const std::string& name = syntax[at].text;
      if (!syntax.is_call(at) || !(asks_position(name) || asking.contains(name))) continue;
      if (asks_position(name)) syntax.replace(at, "__stoker_" + name);
      const std::size_t close = syntax.partner(at + 1);
      syntax.insert_before(close, close == at + 2 ? "__stoker_at" : ", __stoker_at");
    }
  }
  if (signature != signatures.end())
    fail(syntax[0].where, fmt::format("cannot follow the declaration of {}", signature->name));
  syntax = std::move(syntax).edited();
  // The driver's own answer would be about one piece of the launch, with its padding.
  for (const Token& token : syntax.tokens({0, syntax.size()})) {
    if (token.is_identifier() && asks_position(token.text))
      fail(token.where, fmt::format("cannot follow this use of {}", token.text));
  }
  return syntax;
}

}  // namespace stoker::language
