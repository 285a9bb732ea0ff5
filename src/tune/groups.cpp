#include "tune/groups.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace stoker::tune {

Shape Groups::spread(std::size_t size, std::size_t width) const {
  size = std::min(size, std::bit_floor(max_size_));
  Shape group{1, 1, 1};
  const auto widen = [&](std::size_t dimension, std::size_t most) {
    most = std::min({most, items_.at(dimension) * 2 - 1, device_.max_group_shape.at(dimension)});
    for (; size > 1 && group.at(dimension) * 2 <= most; size /= 2) group.at(dimension) *= 2;
  };
  widen(0, width);
  widen(1, 8);
  for (const std::size_t dimension : {2U, 1U, 0U}) widen(dimension, SIZE_MAX);
  return group;
}

Shape Groups::guess() const {
  // Small ranges take smaller groups, to reach every compute unit. A CPU steps by 16, which keeps
  // the number of compilations down.
  const bool cpu = on_cpu();
  const double per_unit = count(items_) / static_cast<double>(device_.compute_units);
  std::size_t size = 256;
  while (size > (cpu ? 1 : 64) && per_unit < static_cast<double>(size * (cpu ? 4 : 1)))
    size /= cpu ? 16 : 2;
  return spread(size, cpu ? size : 32);
}

Shape Groups::dividing() const {
  Shape group = guess();
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    while (items_.at(dimension) % group.at(dimension) != 0) --group.at(dimension);
  }
  return group;
}

bool Groups::allows(const Shape& group) const {
  for (std::size_t dimension = 0; dimension < 3; ++dimension) {
    const std::size_t side = group.at(dimension);
    if (side == 0 || side > std::bit_ceil(items_.at(dimension)) ||
        side > device_.max_group_shape.at(dimension)) {
      return false;
    }
  }
  return count(group) <= static_cast<double>(max_size_);
}

std::vector<Shape> Groups::starts() const {
  using Starts = std::initializer_list<std::pair<std::size_t, std::size_t>>;
  const Starts for_cpu{{4096, 4096}, {256, 16}, {2048, 16}, {1024, 4}, {16, 16}};
  const Starts for_gpu{{256, 256}, {256, 8}, {128, 32}, {512, 128}, {1024, 32}, {64, 16}, {256, 2}};
  std::vector<Shape> groups{guess()};
  for (const auto& [size, width] : on_cpu() ? for_cpu : for_gpu) {
    const Shape group = spread(size, width);
    if (std::ranges::find(groups, group) == groups.end()) groups.push_back(group);
  }
  return groups;
}

std::vector<Shape> Groups::neighbours(const Shape& group) const {
  constexpr std::size_t kNone = 3;
  std::vector<Shape> groups;
  const auto add = [&](const Shape& other) {
    // Part of a GPU's sub-group would idle.
    const auto size = static_cast<std::size_t>(count(other));
    if (allows(other) && (on_cpu() || size % device_.sub_group_size == 0)) groups.push_back(other);
  };
  for (std::size_t factor = on_cpu() ? 4 : 2; factor > 1; factor /= 2) {
    for (const std::size_t shrunk : {kNone, std::size_t{0}, std::size_t{1}, std::size_t{2}}) {
      for (std::size_t grown = 0; grown <= kNone; ++grown) {
        Shape other = group;
        if (shrunk != kNone) other.at(shrunk) /= factor;
        if (grown != kNone) other.at(grown) *= factor;
        if (grown != shrunk) add(other);
      }
    }
  }
  // Sizes between the powers of two can fit more groups on a compute unit.
  if (!on_cpu() && group[1] * group[2] == 1) {
    for (const std::size_t quarters : {3U, 6U, 5U}) add({group[0] * quarters / 4, 1, 1});
  }
  return groups;
}

}  // namespace stoker::tune
