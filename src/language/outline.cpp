#include "language/outline.hpp"

#include <map>
#include <optional>
#include <utility>

namespace stoker::language {
namespace {

using Graph = std::multimap<std::string, std::string>;

Names closure(Names names, const Graph& edges) {
  std::vector<std::string> pending(names.begin(), names.end());
  while (!pending.empty()) {
    const auto [first, last] = edges.equal_range(pending.back());
    pending.pop_back();
    for (auto edge = first; edge != last; ++edge) {
      if (names.insert(edge->second).second) pending.push_back(edge->second);
    }
  }
  return names;
}

/// The name of the function that [first, end) declares, if it ends in a parameter list.
std::optional<std::size_t> function_name(const Syntax& syntax, std::size_t first, std::size_t end) {
  while (end > first && syntax[end - 1] == ")") {
    const std::size_t name = syntax.partner(end - 1) - 1;
    if (!syntax[name].is_identifier()) break;
    if (!is_attribute(syntax[name])) return name;
    end = name;
  }
  return std::nullopt;
}

Function describe(const Syntax& syntax, std::size_t first, std::size_t name, std::size_t end) {
  Function function;
  function.name = syntax[name].text;
  function.whole = {first, syntax.next(end)};
  function.name_at = name;
  function.has_body = syntax[end] == "{";
  function.is_kernel = syntax.mentions({first, name}, {"kernel", "__kernel"});
  if (function.has_body) function.body = syntax.inside(end);
  for (std::size_t at = function.body.first; at < function.body.last; ++at) {
    if (syntax.is_call(at)) function.calls.insert(syntax[at].text);
  }
  return function;
}

}  // namespace

Outline::Outline(const Syntax& syntax) {
  for (std::size_t first = 0; first < syntax.size();) {
    if (syntax[first].kind == TokenKind::pragma) {
      pragmas.push_back(syntax[first++].text);
      continue;
    }
    std::size_t end = first;
    std::optional<std::size_t> name;
    for (bool may_be_function = true;; end = syntax.next(end)) {
      if (end == syntax.size()) fail(syntax[first].where, "this declaration has no ';'");
      may_be_function &= !syntax.is(end, {"=", "typedef"});
      if (may_be_function && syntax.is(end, {"{", ";"})) name = function_name(syntax, first, end);
      if (name || syntax[end] == ";") break;
    }
    if (name) {
      functions.push_back(describe(syntax, first, *name, end));
    } else if (syntax.mentions({first, end}, {"kernel", "__kernel"})) {
      fail(syntax[first].where, "cannot find the name and parameters of this kernel");
    } else if (end != first) {
      declarations.push_back({first, end});
    }
    first = syntax.next(end);
  }
}

Names Outline::reaching(const std::function<bool(const Function&)>& test) const {
  Names passing;
  Graph callers;
  for (const Function& function : functions) {
    if (test(function)) passing.insert(function.name);
    for (const std::string& callee : function.calls) callers.emplace(callee, function.name);
  }
  return closure(std::move(passing), callers);
}

Names Outline::reached_from(Names roots) const {
  Graph callees;
  for (const Function& function : functions) {
    for (const std::string& callee : function.calls) callees.emplace(function.name, callee);
  }
  return closure(std::move(roots), callees);
}

bool is_attribute(const Token& token) { return token == "__attribute__" || token == "__attribute"; }

std::vector<Extent> parameters_of(const Syntax& syntax, const Function& function) {
  const Extent list = syntax.inside(function.name_at + 1);
  if (list.last == list.first + 1 && syntax[list.first] == "void") return {};
  return syntax.split(list);
}

std::size_t declared_name(const Syntax& syntax, Extent declaration) {
  std::size_t name = declaration.first;
  for (std::size_t at = declaration.first; at < declaration.last && syntax[at] != "="; ++at) {
    if (is_attribute(syntax[at])) {
      at = syntax.partner(at + 1);
    } else if (syntax.is(at, {"[", "{"})) {
      at = syntax.partner(at);
    } else if (syntax[at].is_identifier()) {
      name = at;
    }
  }
  return name;
}

}  // namespace stoker::language
