#pragma once

#include <string>

#include "algorithm/kernel_source.hpp"

namespace stoker::algorithm {

/// The order of sorting. This is an expression of `x`, the bits of a key as an unsigned integer,
/// whose value rises as the key does. The two zeros are equal, and so are all NaNs, which come
/// last.
std::string ordered_bits(NumberType key);

/// Adds kernels/keys.cl and its defines.
void define_keys(KernelSource& source, NumberType key);

}  // namespace stoker::algorithm
