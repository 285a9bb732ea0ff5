#include "language/merging.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stoker::language {
namespace {

/// The declarators of a declaration: `*p` and `a[4] = {0}` in `float *p, a[4] = {0}`.
std::vector<Extent> declarators_of(const Syntax& syntax, Extent declaration) {
  const std::size_t name =
      declared_name(syntax, {declaration.first, syntax.find(declaration, {",", "="})});
  std::size_t first = declaration.first;
  while (first < name && syntax[first] != "*" &&
         (syntax[first] != "(" || is_attribute(syntax[first - 1])))
    first = syntax.next(first);
  const auto is_tag_keyword = [&](std::size_t at) {
    return syntax.is(at, {"struct", "union", "enum"});
  };
  // `struct tag {...}` and `enum {...}` declare no object.
  if (first >= name && (is_tag_keyword(name) || is_tag_keyword(name - 1))) return {};
  return syntax.split({std::min(first, name), declaration.last});
}

void add_declared_names(const Syntax& syntax, Extent declaration, Names& names) {
  for (const Extent declarator : declarators_of(syntax, declaration)) {
    names.insert(syntax[declared_name(syntax, declarator)].text);
  }
  // In C, tags and enumerators have file scope even when they are defined inside a struct.
  for (std::size_t at = declaration.first; at < declaration.last; ++at) {
    if (!syntax.is(at, {"struct", "union", "enum"})) continue;
    std::size_t next = at + 1;
    while (is_attribute(syntax[next])) next = syntax.next(next + 1);
    if (syntax[next].is_identifier()) names.insert(syntax[next++].text);
    if (syntax[at] != "enum" || syntax[next] != "{") continue;
    for (const Extent enumerator : syntax.split(syntax.inside(next))) {
      names.insert(syntax[enumerator.first].text);
    }
  }
}

/// Whether some use of one of `names` means something else, which renaming would break.
bool names_are_shared(const Syntax& syntax, const Names& names) {
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    const Token& token = syntax[at];
    if (token.kind == TokenKind::pragma) {
      for (const Token& word : lex(token.text, token.where)) {
        if (names.contains(word.text)) return true;
      }
    } else if (is_attribute(token) && syntax[at + 2] == "(") {
      for (const Extent attribute : syntax.split(syntax.inside(at + 2))) {
        if (names.contains(syntax[attribute.first].text)) return true;
      }
    } else if (token.is_identifier() && names.contains(token.text)) {
      if (syntax.is(at - 1, {".", "->"})) return true;
    }
  }
  return false;
}

}  // namespace

Merging plan_merging(const Syntax& syntax) {
  const Outline outline(syntax);
  Merging merging;
  bool alone = false;
  for (const Extent declaration : outline.declarations) {
    add_declared_names(syntax, declaration, merging.own_names);
  }
  for (const Function& function : outline.functions) {
    if (function.is_kernel) continue;
    merging.own_names.insert(function.name);
    // An overload may share its name with a built-in, whose calls must keep that name.
    alone |=
        syntax.mentions(function.head(), {"overloadable"}) && !function.name.starts_with("stoker_");
  }
  // Enabling an extension twice changes nothing. Any other pragma would reach the next source.
  const Names pragmas(outline.pragmas.begin(), outline.pragmas.end());
  for (const std::string& pragma : pragmas) {
    alone |= !pragma.starts_with("OPENCL EXTENSION") || !pragma.ends_with("enable");
  }
  if (!alone && !names_are_shared(syntax, merging.own_names)) {
    merging.key = fmt::format("{}", fmt::join(pragmas, "\n"));
  }
  return merging;
}

}  // namespace stoker::language
