#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "language/token.hpp"

namespace stoker::language {

/// From 1 for `||` to 10 for `*`, and 0 for anything that is not a binary operator.
int binary_precedence(std::string_view operation);

/// The value of an integer expression of literals, by the rules of `#if`. Empty if it is not one,
/// or divides by zero.
std::optional<std::int64_t> evaluate(std::span<const Token> tokens);

}  // namespace stoker::language
