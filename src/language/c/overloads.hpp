#pragma once

#include <span>
#include <string>
#include <vector>

#include "language/c/tree.hpp"

namespace stoker::language::c {

/// One of the functions that a call may mean.
struct Candidate {
  Type result;
  std::vector<Type> parameters;
  const Function* function = nullptr;  ///< null for a built-in

  /// A built-in's fields of the same names in Expression.
  std::string operation{};
  std::string variant{};
  bool is_lanewise = false;
  /// For a built-in, the element type that this overload is for, and which parameters have it.
  Scalar element = Scalar::i32;
  std::vector<bool> is_generic{};
};

/// The best candidates for arguments, which are values, by the rules of Clang's `overloadable`.
/// None if no candidate takes them, and several if the call is ambiguous.
std::vector<const Candidate*> best_overloads(std::span<const Candidate> candidates,
                                             std::span<const Operand> arguments);

}  // namespace stoker::language::c
