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
std::vector<std::size_t> balance(std::span<const Cpus> ranks, std::span<const Cpus> devices);

struct Assignment {
  std::size_t device;
  std::size_t sharers;

  bool operator==(const Assignment&) const = default;
};

/// Balances the ranks that have the mask of `local_rank` over `devices`, and gives its own. Ranks
/// with another mask count as sharers if that leads them to the same physical device.
Assignment assign_device(std::size_t local_rank, std::span<const Binding> ranks,
                         std::span<const Cpus> devices);

/// Its part of the CPUs that it may run on, and at least 1.
std::size_t cores_of(std::size_t local_rank, std::span<const Binding> ranks);

}  // namespace stoker::placement
