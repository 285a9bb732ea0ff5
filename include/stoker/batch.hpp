#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "stoker/queue.hpp"
#include "stoker/space.hpp"

namespace stoker {

/// With L the power of two at or below x: 2L if x is above 1.7 L, and otherwise L. 0 gives 0, and
/// where 2L would not fit it gives L.
constexpr std::uint64_t nearest_power_of_two(std::uint64_t x) {
  const std::uint64_t low = std::bit_floor(x);
  const std::uint64_t seven_tenths = low / 10 * 7 + low % 10 * 7 / 10;
  return x - low > seven_tenths && low <= UINT64_MAX / 2 ? 2 * low : low;
}

/// The size of the device's last cache: as measured if that has been stored, or else as its driver
/// reports it, which may be 0.
STOKER_API std::size_t cache_bytes(const Device& device);

/// What `measure_cache` found: the size, and the speed at each size that it tried.
struct CacheMeasurement {
  struct Sample {
    std::size_t bytes;
    double bytes_per_second;
  };

  std::size_t bytes = 0;  ///< 0 if no size was clearly faster than memory
  std::vector<Sample> samples{};
};

/// Reads ever larger sets of data again and again, finds where that slows to the speed of memory,
/// and stores that size. It takes a few seconds and up to 1 GiB.
STOKER_API CacheMeasurement measure_cache(const Device& device);

/// What one item of a batch needs, from which `estimate_batch` sizes the batch.
struct Workload {
  std::size_t bytes_per_item;    ///< its input, its output and all that lies between
  std::size_t shared_bytes = 0;  ///< read by every batch, and already on the device
  /// The work-items that the widest kernel has for one item. 0 takes one for each 16 bytes.
  double work_items_per_item = 0;
  std::size_t max_batch = SIZE_MAX;
  /// The part of an item that one kernel writes for the next, and so gains by staying in the cache.
  /// If it is not given, it is half.
  std::optional<std::size_t> intermediate_bytes_per_item{};
};

/// The smallest batch that should run at about the device's best speed. It is a power of two, at
/// most `max_batch`, and fits the free memory. Throws OutOfMemory if not even one item does.
STOKER_API std::size_t estimate_batch(const Device& device, const Workload& workload);

/// The knob `BATCH`, for `autotune` to refine the estimate: that, and the powers of two within a
/// factor of 16 of it that the cap and the device's memory allow.
STOKER_API Knob batch_knob(const Device& device, const Workload& workload);

}  // namespace stoker
