#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "stoker/placement.hpp"

/// Who gets what on one machine. Every rank works it all out alone, so these functions are pure.
namespace stoker::placement {

using Cpus = std::vector<unsigned>;

/// The device of each rank. A device is given as the CPUs near it. The loads of devices differ by
/// at most one, and within that as many ranks as can be are near theirs.
std::vector<std::size_t> spread(std::span<const Cpus> ranks, std::span<const Cpus> devices);

struct Seat {
  std::size_t device;
  std::size_t sharers;

  bool operator==(const Seat&) const = default;
};

/// Spreads the ranks that see what `local_rank` sees over `devices`, and gives its own seat.
Seat seat_of(std::size_t local_rank, std::span<const Binding> ranks, std::span<const Cpus> devices);

/// Its part of the CPUs that it may run on, and at least 1.
std::size_t cores_of(std::size_t local_rank, std::span<const Binding> ranks);

}  // namespace stoker::placement
