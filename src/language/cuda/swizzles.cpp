#include <fmt/core.h>

#include <map>
#include <utility>

#include "language/cuda/rewriter.hpp"
#include "language/cuda/vectors.hpp"
#include "language/types.hpp"

namespace stoker::language {
namespace {

Names field_names(const Syntax& syntax) {
  Names names;
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    if (!syntax.is(at, {"struct", "union"})) continue;
    std::size_t brace = at + 1;
    while (is_attribute(syntax[brace])) brace = syntax.next(brace + 1);
    if (syntax[brace].is_identifier()) ++brace;
    if (syntax[brace] != "{") continue;
    for (const Extent member : syntax.split(syntax.inside(brace), ";")) {
      for (const Extent declarator : declarators_of(syntax, member)) {
        names.insert(syntax[declared_name(syntax, declarator)].text);
      }
    }
  }
  return names;
}

/// Where the postfix expression that ends just before `dot` starts.
std::size_t operand_start(const Syntax& syntax, std::size_t dot, const Names& vector_types) {
  for (std::size_t at = dot - 1;;) {
    const std::size_t open = syntax.partner(at);
    if (syntax[at] == "]" || syntax.is(at, {"++", "--"})) {
      at = open - 1;
    } else if (syntax[at] != ")") {
      if (!syntax.is(at - 1, {".", "->"})) return at;
      at -= 2;
    } else if (syntax[open - 1] == ")" && vector_types.contains(syntax[open - 2].text)) {
      return syntax.partner(open - 1);
    } else {
      const bool is_call = syntax[open - 1].is_identifier() &&
                           !syntax.is(open - 1, {"return", "else", "do", "sizeof", "case"});
      return is_call ? open - 1 : open;
    }
  }
}

/// Whether the member at `at`, or a swizzle of it, is assigned to.
bool is_written(const Syntax& syntax, std::size_t at) {
  for (++at; (syntax[at] == "." && lanes_of(syntax[at + 1].text)) || syntax[at] == ")";) {
    // Brackets may wrap the operand, but those of a call end it.
    if (syntax[at] == ")" && syntax.is_call(syntax.partner(at) - 1) &&
        syntax[syntax.partner(at) - 1] != "else")
      break;
    at += syntax[at] == ")" ? 1 : 2;
  }
  return is_assignment(syntax[at]);
}

/// For a name that is both a field and a swizzle, a function that reads it as its operand's type
/// demands.
std::string either_member(const std::string& function, const std::string& member,
                          const std::string& access) {
  return fmt::format(
      "template <class T> __EXACT_TYPE {}(T&& v) {{ if constexpr (__is_vector<T>) return "
      "v.template {}; else return (v.{}); }}",
      function, access, member);
}

}  // namespace

Syntax rewrite_swizzles(Syntax syntax) {
  const Names vector_types = vector_type_names(syntax);
  if (vector_types.empty()) return syntax;
  const Names fields = field_names(syntax);
  std::map<std::string, std::string> helpers;
  // From the end, so that in a chain the last member's call is the outermost.
  std::vector<std::pair<std::size_t, std::string>> calls;
  for (std::size_t at = syntax.size(); at-- > 1;) {
    if (!syntax.is(at - 1, {".", "->"}) || syntax.is(at - 2, {"{", ","})) continue;
    const std::string& member = syntax[at].text;
    const auto lanes = lanes_of(member);
    if (!lanes) continue;
    const bool written = is_written(syntax, at);
    // Vectors have real members for single lanes, but a written swizzle does not.
    const std::string& previous = syntax[at - 2].text;
    const bool of_swizzle =
        syntax.is(at - 3, {".", "->"}) && lanes_of(previous) && !is_one_lane(previous);
    const bool plain_name = member == "x" || member == "y" || member == "z" || member == "w" ||
                            (member[0] == 's' && std::isupper(member[1]) == 0);
    if (is_one_lane(member) && plain_name && !(written && of_swizzle)) continue;

    const std::string access = fmt::format("{}<{}>()", written ? "__write" : "__read", *lanes);
    if (!fields.contains(member)) {
      syntax.replace(at, access);
      continue;
    }
    const std::string function = fmt::format("__{}_{}", written ? "write" : "read", member);
    helpers[function] = either_member(function, member, access);
    calls.emplace_back(operand_start(syntax, at - 1, vector_types),
                       function + (syntax[at - 1] == "->" ? "(*" : "("));
    syntax.replace(at - 1, ")");
    syntax.replace(at, "");
  }
  for (const auto& [function, text] : helpers) syntax.insert_before(0, text);
  for (const auto& [at, text] : calls) syntax.insert_before(at, text);
  return std::move(syntax).edited();
}

}  // namespace stoker::language
