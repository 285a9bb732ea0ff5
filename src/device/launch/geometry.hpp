#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/numbers.hpp"
#include "language/hidden_arguments.hpp"

namespace stoker::detail {

using Shape = std::array<std::size_t, 3>;

constexpr std::size_t kMaxPieceItems = std::size_t{1} << 30U;
constexpr std::size_t kMaxOuterGroups = 65535;

/// With any group that is at most twice the range in each dimension.
inline bool is_surely_one_piece(const Shape& items) {
  return items[0] * items[1] * items[2] <= kMaxPieceItems / 8 &&
         std::max(items[1], items[2]) <= kMaxOuterGroups;
}

/// Calls `submit(hidden, groups)` for each piece of a launch. CUDA allows 65,535 groups in the
/// second and third dimensions, and several drivers count items in 32 bits, so every back end gets
/// pieces within both limits. No size may be zero.
template <class Submit>
void for_each_piece(const Shape& items, const Shape& offset, const Shape& group,
                    std::size_t dimensions, const Submit& submit) {
  language::HiddenLaunch hidden{};
  hidden.dimensions = static_cast<std::uint32_t>(dimensions);
  Shape step{};
  std::size_t room = kMaxPieceItems / (group[0] * group[1] * group[2]);
  for (std::size_t d = 0; d < 3; ++d) {
    hidden.items[d] = items[d];
    hidden.groups[d] = divide_up(items[d], group[d]);
    step[d] = std::min({hidden.groups[d], room, d == 0 ? room : kMaxOuterGroups});
    room /= step[d];
  }
  auto& first = hidden.first_group;
  for (first[2] = 0; first[2] < hidden.groups[2]; first[2] += step[2]) {
    for (first[1] = 0; first[1] < hidden.groups[1]; first[1] += step[1]) {
      for (first[0] = 0; first[0] < hidden.groups[0]; first[0] += step[0]) {
        Shape groups{};
        for (std::size_t d = 0; d < 3; ++d) {
          groups[d] = std::min(step[d], hidden.groups[d] - first[d]);
          hidden.first_item[d] = offset[d] + first[d] * group[d];
          hidden.piece_items[d] = static_cast<std::uint32_t>(
              std::min(groups[d] * group[d], items[d] - first[d] * group[d]));
        }
        submit(hidden, groups);
      }
    }
  }
}

}  // namespace stoker::detail
