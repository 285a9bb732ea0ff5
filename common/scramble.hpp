#pragma once

#include <cstdint>

/// SplitMix64's mix, for draws that depend on nothing but their key. Seeded results rest on it, and
/// the trees' kernels have the same.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31);
}
