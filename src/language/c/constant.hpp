#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "language/c/type.hpp"

namespace stoker::language::c {

/// One number. An integer is extended by its sign; a float or double is the bits of a double.
using Bits = unsigned __int128;
using SignedBits = __int128;

/// A value that is known before the kernel runs: the lanes of a number, or an address.
struct Constant {
  std::vector<Bits> lanes;
  const Variable* base = nullptr;  ///< if set, the one lane counts bytes from its start
};

Bits bits_of_real(double value);
double real_of_bits(Bits bits);
/// Cuts an integer to the width of its type.
Bits wrapped(Bits value, Scalar scalar);
bool is_zero(Bits value, Scalar scalar);

/// These are empty where the result is the device's to choose, as for a division by zero.
std::optional<Bits> fold_conversion(Bits value, Scalar from, Scalar to);
/// Both operands are of type `scalar`. A comparison or a logical operation gives 0 or 1.
std::optional<Bits> fold_binary(std::string_view operation, Scalar scalar, Bits left, Bits right);
/// `-` or `~`.
Bits fold_unary(std::string_view operation, Scalar scalar, Bits value);

/// A number as it lies in the device's memory.
std::string memory_of(Bits value, Scalar scalar);

}  // namespace stoker::language::c
