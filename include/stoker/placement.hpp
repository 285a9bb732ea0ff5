#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/device.hpp"

namespace stoker {

/// What a launcher has given one process.
struct Binding {
  std::vector<unsigned> cpus{};  ///< in rising order; empty if unknown
  /// Equal for processes that see and ask for the same devices.
  std::string device_mask{};

  bool operator==(const Binding&) const = default;
};

/// A process's place in its job.
struct Rank {
  std::size_t rank = 0;
  std::size_t size = 1;
  std::size_t local_rank = 0;  ///< among the ranks of its machine
  std::size_t local_size = 1;
  std::string launcher{};  ///< empty outside a job
  /// For `set_rank`: one for each rank of the machine. If empty, they are guessed from this one.
  std::vector<Binding> bindings{};
};

/// This process's place, as `set_rank` gave it, or else as torchrun, Open MPI, MPICH, Intel MPI,
/// PALS or Slurm did.
STOKER_API Rank this_rank();
/// The CPUs and the devices that this process may use, to give to `set_rank` on its machine.
STOKER_API Binding this_binding();
/// Tells this process its place, under a launcher that Stoker does not know. Call it before the
/// first use of a device.
STOKER_API void set_rank(Rank rank);

/// The choices that `place` takes.
struct PlacementOptions {
  /// The devices to choose among, such as `gpu`. Empty means STOKER_DEVICE, or else `auto`.
  std::string device{};
  /// As in `0,1:2,3`: ranks by colon and threads by comma. Empty means STOKER_DEVICE_MAP.
  std::string map{};
  std::size_t thread = 0;  ///< picks among a rank's devices in the map
};

/// A rank's device, and its share of the machine.
struct Placement {
  Device device;
  std::size_t sharers = 1;  ///< the ranks that divide its memory
  std::size_t cores = 1;    ///< this rank's share of the machine's
};

/// What Device::select does, with the choices spelled out.
STOKER_API Placement place(const PlacementOptions& options = {});

}  // namespace stoker
