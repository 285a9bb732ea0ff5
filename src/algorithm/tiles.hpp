#pragma once

#include <cstdint>
#include <functional>

#include "algorithm/kernel_source.hpp"

namespace stoker::algorithm {

/// As in kernels/tiles.cl.
enum class Pass : std::uint32_t { totals, later, single };

/// The nodes through which each tile of a scan or a selection learns of those before it.
class TileTree {
 public:
  using Launch = std::function<void(Pass pass, const View<std::uint64_t>& nodes)>;

  /// `value_bytes` is the size of the kernel's Value.
  TileTree(const Call& call, std::size_t tiles, std::size_t value_bytes)
      : call_(call), tiles_(tiles), value_bytes_(value_bytes) {}

  /// Launches the one pass or the two that write the output.
  void run(const Shape& shape, const KernelSource& source, const Launch& launch);
  /// For work in which every tile needs the total of all.
  void run_in_two_passes(const KernelSource& source, const Launch& launch);
  /// Launches a later pass again, over the nodes that a run has left.
  void run_again(const Launch& launch) const { launch(Pass::later, nodes_); }

 private:
  void allocate_nodes();

  const Call& call_;
  std::size_t tiles_;
  std::size_t value_bytes_;
  Buffer<std::uint64_t> nodes_;
};

}  // namespace stoker::algorithm
