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

  /// Gives kernels/tiles.cl what it needs.
  static void define_in(KernelSource& source, const Shape& shape);

  /// `node_words` is the kernel's NODE_WORDS.
  TileTree(const Call& call, const Shape& shape, std::size_t tiles, std::size_t node_words)
      : call_(call), shape_(shape), tiles_(tiles), node_words_(node_words) {}

  /// Launches the one pass or the two that write the output.
  void run(const KernelSource& source, const Launch& launch);
  /// For work in which every tile needs the total of all.
  void run_in_two_passes(const KernelSource& source, const Launch& launch);
  /// Launches a later pass again, over the nodes that a run has left.
  void run_again(const Launch& launch) const { launch(Pass::later, nodes_); }

 private:
  static unsigned radix_bits(const Shape& shape);
  void allocate_nodes();

  const Call& call_;
  const Shape& shape_;
  std::size_t tiles_;
  std::size_t node_words_;
  Buffer<std::uint64_t> nodes_;
};

}  // namespace stoker::algorithm
