#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "language/syntax.hpp"

namespace stoker::language {

/// A function's definition or prototype.
struct Function {
  std::string name;
  Extent whole;
  std::size_t name_at = 0;  ///< its parameter list opens right after
  Extent body;              ///< between the braces
  bool has_body = false;
  bool is_kernel = false;
  std::set<std::string> calls;

  /// Its specifiers, name, parameters and attributes.
  [[nodiscard]] Extent head() const {
    return {whole.first, has_body ? body.first - 1 : whole.last};
  }
};

using Names = std::set<std::string>;

/// What stands at file scope.
struct Outline {
  explicit Outline(const Syntax& syntax);

  /// The functions that pass `test`, and all that call one of those, however indirectly.
  [[nodiscard]] Names reaching(const std::function<bool(const Function&)>& test) const;
  /// `roots` and all that they call, however indirectly.
  [[nodiscard]] Names reached_from(Names roots) const;

  std::vector<Function> functions;
  std::vector<Extent> declarations;  ///< types and variables, each without its semicolon
  std::vector<std::string> pragmas;
};

bool is_attribute(const Token& token);

/// A function's parameters; none for `(void)`.
std::vector<Extent> parameters_of(const Syntax& syntax, const Function& function);

/// Where the name is in a declaration of one thing, with or without its specifiers.
std::size_t declared_name(const Syntax& syntax, Extent declaration);

}  // namespace stoker::language
