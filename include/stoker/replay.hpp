#pragma once

// The pool and the search, run on recorded data with no device, to see what they would do.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "stoker/pool.hpp"
#include "stoker/tuning.hpp"

namespace stoker {

/// A buffer of a trace. The times are in any unit, and at one time frees come first.
struct RecordedAllocation {
  std::size_t allocated_at;
  std::size_t freed_at;
  std::size_t bytes;
};

/// A pool grows in place where the driver can map memory, and elsewhere by slabs.
enum class PoolGrowth { by_slabs, in_place };

/// The figures of a new pool that has served `trace` on one queue. It takes no device memory, so
/// the trace may be larger than the machine.
STOKER_API PoolStatistics replay_allocations(std::span<const RecordedAllocation> trace,
                                             PoolGrowth growth = PoolGrowth::by_slabs);

/// Searches a space of which every point has been measured once, and returns the places in
/// `measured` of the first `evaluations` that it tries, in order.
STOKER_API std::vector<std::size_t> replay_search(std::span<const Knob> knobs,
                                                  std::span<const Trial> measured,
                                                  std::size_t evaluations, std::uint64_t seed = 0);

}  // namespace stoker
