#pragma once

#include <cstddef>
#include <cstdint>

/// A count as kernels take it. Callers have checked that it fits.
constexpr std::uint32_t narrow(std::size_t count) { return static_cast<std::uint32_t>(count); }

constexpr std::size_t divide_up(std::size_t count, std::size_t by) { return (count + by - 1) / by; }

constexpr std::size_t round_up(std::size_t count, std::size_t to) {
  return divide_up(count, to) * to;
}
