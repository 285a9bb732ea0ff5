#pragma once

#include <string>

#include "language/c/constant.hpp"

namespace stoker::language::c {

struct NumberLiteral {
  Scalar scalar;
  Bits value;
};

/// An integer, floating or character constant. Throws BuildError if the token is not a valid one.
NumberLiteral read_number(const Token& token);

bool is_string(const Token& token);
/// A string literal's bytes, without its terminator.
std::string read_string(const Token& token);

}  // namespace stoker::language::c
