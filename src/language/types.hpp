#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "language/outline.hpp"

namespace stoker::language {

enum class Space { none, global, constant, local };

/// What the front end knows of a type. For a pointer, all but `is_pointer` describe the pointee.
struct Type {
  std::string scalar{};  ///< empty unless it is a number or a vector
  std::size_t lanes = 1;
  std::size_t bytes = 0;  ///< 0 if unknown
  std::size_t alignment = 1;
  Space space = Space::none;
  bool is_pointer = false;
  bool is_array = false;
  bool is_handle = false;
};

/// `float`, `uchar16` and their kind.
std::optional<Type> builtin_type(std::string_view name);
bool is_handle_type(std::string_view name);
Space space_named(const Token& token);
/// const, volatile, restrict or an address space.
bool is_qualifier(const Token& token);

/// The typedefs and structs at file scope.
class Types {
 public:
  Types(const Syntax& syntax, const Outline& outline);

  /// The type in a declaration of one thing, such as a parameter.
  [[nodiscard]] Type of(const Syntax& syntax, Extent declaration) const;
  [[nodiscard]] std::optional<Type> named(const std::string& name) const;

 private:
  [[nodiscard]] Type specified(const Syntax& syntax, Extent specifiers) const;
  [[nodiscard]] Type record(const Syntax& syntax, std::size_t keyword) const;

  std::map<std::string, Type> names_;  ///< tags are stored as `struct tag`
};

/// Where the first declarator starts, so that all before it are specifiers.
std::size_t first_declarator(const Syntax& syntax, Extent declaration);
/// The declarators of a declaration: `*p` and `a[4] = {0}` in `float *p, a[4] = {0}`.
std::vector<Extent> declarators_of(const Syntax& syntax, Extent declaration);
/// Whether a declarator makes a pointer or an array of them.
bool declares_pointer(const Syntax& syntax, Extent declarator);

}  // namespace stoker::language
