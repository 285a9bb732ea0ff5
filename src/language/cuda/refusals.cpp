#include <fmt/core.h>

#include <map>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "language/cuda/rewriter.hpp"
#include "language/hidden_arguments.hpp"
#include "language/types.hpp"

namespace stoker::language {
namespace {

/// Reasons, by the name of the function, type or variable that cannot be translated.
using Refusals = std::map<std::string, std::string>;

bool prints_vector(const Token& format) {
  const std::string& text = format.text;
  for (std::size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 2)) {
    const std::size_t letter = text.find_first_not_of("-+ #.0123456789", at + 1);
    if (letter != std::string::npos && text[letter] == 'v') return true;
  }
  return false;
}

bool is_extension_function(std::string_view name) {
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return starts("sub_group_") || starts("get_sub_group_") || starts("work_group_reduce_") ||
         starts("work_group_scan_") || starts("intel_") || starts("amd_") ||
         starts("atomic_fetch_") || one_of(name, {"atomic_load", "atomic_store"});
}

std::optional<std::string> first_obstacle(const Syntax& syntax, Extent within, const Names& defined,
                                          const Refusals& refused) {
  for (std::size_t at = within.first; at < within.last; ++at) {
    const Token& token = syntax[at];
    if (!token.is_identifier()) continue;
    const auto because = [&](std::string_view reason) {
      return fmt::format("{}: {} {}", token.where.text(), token.text, reason);
    };
    if (is_handle_type(token.text)) return because("needs OpenCL's images");
    if (const auto type = builtin_type(token.text);
        type && type->scalar == "half" && type->lanes > 1) {
      return because("needs cl_khr_fp16; vload_half and vstore_half work without it");
    }
    if (syntax.is_call(at) && !defined.contains(token.text)) {
      if (is_extension_function(token.text)) return because("is not part of OpenCL C 1.2");
      if (token == "printf" && prints_vector(syntax[at + 2]))
        return because("of a vector is not in CUDA");
    }
    if (const auto found = refused.find(token.text); found != refused.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace

Syntax remove_untranslatable(Syntax syntax, std::vector<Signature>& kernels) {
  const Outline outline(syntax);
  Names defined;
  for (const Function& function : outline.functions) defined.insert(function.name);

  Refusals refused;
  for (const Extent declaration : outline.declarations) {
    const std::vector<Extent> declarators = declarators_of(syntax, declaration);
    auto reason = first_obstacle(syntax, declaration, defined, refused);
    if (syntax.mentions(declaration, {"typedef"}) &&
        syntax.mentions(declaration, {"local", "__local"}) &&
        !syntax.mentions(declaration, {"*"})) {
      reason = syntax[declaration.first].where.text() + ": a typedef hides the local address space";
    }
    if (!reason) continue;
    syntax.erase({declaration.first, declaration.last + 1});
    for (const Extent declarator : declarators) {
      refused.emplace(syntax[declared_name(syntax, declarator)].text, *reason);
    }
  }
  // A prototype lets a caller come before its callee, so go round until nothing changes.
  for (std::size_t known = SIZE_MAX; known != refused.size();) {
    known = refused.size();
    for (const Function& function : outline.functions) {
      if (refused.contains(function.name)) continue;
      if (const auto reason = first_obstacle(syntax, function.whole, defined, refused)) {
        refused.emplace(function.name, *reason);
      }
    }
  }
  for (const Function& function : outline.functions) {
    if (refused.contains(function.name)) syntax.erase(function.whole);
  }
  for (Signature& kernel : kernels) kernel.refusal = refused[placeholder(kernel.name)];
  return std::move(syntax).edited();
}

}  // namespace stoker::language
