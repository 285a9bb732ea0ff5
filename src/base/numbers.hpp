#pragma once

#include <cstddef>

namespace stoker {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;
constexpr std::size_t kGiB = 1024 * kMiB;

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return value / divisor + (value % divisor == 0 ? 0 : 1);
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace stoker
