#pragma once

#include <cstddef>

#include "algorithm/call.hpp"

namespace stoker::algorithm {

/// The neighbouring elements that an item of the wide shape loads at once, as in kernels/runs.cl.
constexpr std::size_t kRun = 4;
/// The runs that an item loads in one round of a reduction or a histogram.
constexpr std::size_t kLoads = 4;
/// The most elements for one group, whose own counts have 32 bits.
constexpr std::size_t kLongestSpan = 1 << 30;

/// How a device wants its work laid out. kernels/prelude.cl describes the two shapes.
struct Shape {
  /// Throws Error for a driver whose results cannot be trusted.
  explicit Shape(const Call& call);

  /// The elements for one item of the serial shape: a power of two, and at most `wanted`. It is
  /// less where that gives each core some tiles.
  [[nodiscard]] std::size_t serial_tile(std::size_t count, std::size_t wanted) const;

  /// Whether so many elements give each compute unit a few of the largest tiles. Fewer are done
  /// sooner in small tiles, which more units share.
  [[nodiscard]] bool is_filled_by(std::size_t count) const;

  /// For work that gains from a large tile: this shape with twice the group, if the elements fill
  /// the device and that is still a modest group for it.
  [[nodiscard]] Shape with_large_groups(std::size_t count) const;

  bool is_wide;
  bool may_wait;      ///< a group may wait for another that has started
  std::size_t lanes;  ///< of a sub-group, and 1 in the serial shape
  std::size_t group;  ///< items, and 1 in the serial shape
  std::size_t compute_units;
  std::size_t local_bytes;
  std::size_t max_group;
};

/// Refuses more elements than the algorithms can count.
void require_within_limit(const Call& call, std::size_t count);

}  // namespace stoker::algorithm
