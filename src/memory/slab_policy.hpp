#pragma once

#include <cstddef>

#include "backend/virtual_memory.hpp"
#include "base/numbers.hpp"

/// How large a new slab is, and which blocks may share it. A slab goes back to the driver only when
/// all of it is free, so a block must not be placed in a slab that is far larger than itself.
namespace stoker::memory {

/// Drivers map memory in pages of this size.
constexpr std::size_t kPage = backend::kPageBytes;
/// Blocks below this size keep to slabs of their own.
constexpr std::size_t kSmallBytes = 256 * kKiB;

/// An arena has a heap for each of these.
enum class Tier {
  small,      ///< the only home of small blocks; others may fill its gaps
  ordinary,   ///< for any block that is not small
  dedicated,  ///< made for a very large block, and only for others near that size
};

constexpr Tier usual_tier(std::size_t bytes) {
  return bytes < kSmallBytes ? Tier::small : Tier::ordinary;
}

/// Which blocks may be placed in a span.
struct Purpose {
  Tier tier = Tier::ordinary;
  std::size_t least_block = 0;  ///< only for a dedicated span
};

/// What an arena has obtained so far.
struct Holdings {
  std::size_t bytes = 0;
  std::size_t small_bytes = 0;  ///< the part of `bytes` that is in the small tier
  std::size_t slabs = 0;        ///< from the driver since the last trim, even if returned by now

  void add(Tier tier, std::size_t more) {
    bytes += more;
    if (tier == Tier::small) small_bytes += more;
  }
  void remove(Tier tier, std::size_t less) {
    bytes -= less;
    if (tier == Tier::small) small_bytes -= less;
  }
  /// What the next step of growth is a share of, for a request of this size.
  [[nodiscard]] std::size_t bytes_for(std::size_t needed) const {
    return needed < kSmallBytes ? small_bytes : bytes;
  }
};

/// The size to ask the driver for, if the limit and the driver allow it.
std::size_t slab_size(std::size_t needed, const Holdings& held, std::size_t limit);

Purpose slab_purpose(std::size_t needed, std::size_t limit);

}  // namespace stoker::memory
