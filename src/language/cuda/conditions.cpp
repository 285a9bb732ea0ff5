#include <utility>

#include "language/cuda/rewriter.hpp"
#include "language/cuda/vectors.hpp"
#include "language/types.hpp"

namespace stoker::language {
namespace {

/// Adds every name that is declared with a vector type: variables, fields and functions.
void add_vector_names(const Syntax& syntax, Extent within, const Names& vector_types,
                      Names& names) {
  for (std::size_t at = within.first; at < within.last; ++at) {
    if (!vector_types.contains(syntax[at].text)) continue;
    for (std::size_t next = at + 1;; ++next) {
      while (syntax[next] == "*" || is_qualifier(syntax[next])) ++next;
      if (!syntax[next].is_identifier() || syntax[next + 1].is_identifier()) break;
      names.insert(syntax[next].text);
      next = syntax.find({next, within.last}, {",", ";", ")", "{"});
      if (syntax[next] != ",") break;
    }
  }
}

bool makes_vector(const std::string& function) {
  const bool typed = function.starts_with("convert_") || function.starts_with("as_") ||
                     function.starts_with("vload");
  return typed && function.find_first_of("23468") != std::string::npos;
}

bool may_be_vector(const Syntax& syntax, Extent expression, const Names& names) {
  for (std::size_t at = expression.first; at < expression.last; ++at) {
    const std::string& name = syntax[at].text;
    if (syntax.is(at, {"any", "all", "dot", "length", "distance"}) && syntax.is_call(at)) {
      at = syntax.partner(at + 1);
    } else if (syntax[at].is_identifier() && (names.contains(name) || makes_vector(name))) {
      std::size_t after = at + 1;
      while (syntax.is(after, {"(", "["})) after = syntax.next(after);
      if (!syntax.is(after, {".", "->"}) || !is_one_lane(syntax[after + 1].text)) return true;
    }
  }
  return false;
}

std::size_t condition_start(const Syntax& syntax, std::size_t question) {
  std::size_t at = question;
  while (!syntax.is(at - 1, {"(", "[", "{", "}", ",", ";", "?", ":", "return", "else", "do"}) &&
         !is_assignment(syntax[at - 1]) && syntax[at - 1].kind != TokenKind::pragma) {
    const std::size_t previous = syntax.partner(at - 1);
    if (syntax.is(previous - 1, {"if", "while", "for"})) break;
    at = previous;
  }
  return at;
}

/// The first colon from `at` on that belongs to no conditional begun there, or else the end of
/// the expression.
std::size_t end_of_operand(const Syntax& syntax, std::size_t at, bool stops_at_comma) {
  for (int open = 0; !syntax.is(at, {";", ")", "]", "}"}); at = syntax.next(at)) {
    if (syntax[at] == "?") ++open;
    if (syntax[at] == ":" && open-- == 0) break;
    if (syntax[at] == "," && open == 0 && stops_at_comma) break;
  }
  return at;
}

}  // namespace

Syntax rewrite_vector_conditions(Syntax syntax) {
  const Names vector_types = vector_type_names(syntax);
  if (vector_types.empty()) return syntax;
  const Outline outline(syntax);
  Names file_scope = vector_types;
  for (const Extent declaration : outline.declarations) {
    add_vector_names(syntax, declaration, vector_types, file_scope);
  }
  for (const Function& function : outline.functions) {
    add_vector_names(syntax, {function.whole.first, function.name_at + 1}, vector_types,
                     file_scope);
  }

  for (const Function& function : outline.functions) {
    if (!syntax.mentions(function.body, {"?"})) continue;
    Names names = file_scope;
    add_vector_names(syntax, function.whole, vector_types, names);
    for (std::size_t at = function.body.first; at < function.body.last; ++at) {
      if (syntax[at] != "?") continue;
      const std::size_t first = condition_start(syntax, at);
      const std::size_t colon = end_of_operand(syntax, at + 1, false);
      if (syntax[colon] != ":" || !may_be_vector(syntax, {first, at}, names)) continue;
      // The branches become functions, so that a scalar condition still runs only one of them.
      syntax.insert_before(first, "__choose(");
      syntax.replace(at, ", [&] { return");
      syntax.replace(colon, "; }, [&] { return");
      syntax.insert_after(end_of_operand(syntax, colon + 1, true) - 1, "; })");
    }
  }
  return std::move(syntax).edited();
}

}  // namespace stoker::language
