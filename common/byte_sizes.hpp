#pragma once

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstddef>
#include <string>

constexpr std::size_t kKiB = std::size_t{1} << 10U;
constexpr std::size_t kMiB = std::size_t{1} << 20U;
constexpr std::size_t kGiB = std::size_t{1} << 30U;

/// As in `1.5 GiB`.
inline std::string format_bytes(std::size_t bytes) {
  if (bytes < kKiB) return fmt::format("{} B", bytes);
  const int power = static_cast<int>(std::bit_width(bytes) - 1) / 10;
  const double value = std::ldexp(static_cast<double>(bytes), -10 * power);
  return fmt::format("{:.1f} {}iB", value, "KMGTPE"[power - 1]);
}
