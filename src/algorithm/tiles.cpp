#include "algorithm/tiles.hpp"

#include <algorithm>
#include <bit>

namespace stoker::algorithm {

/// In the wide shape, one sub-group reads all of a node's children at once.
unsigned TileTree::radix_bits(const Shape& shape) {
  constexpr unsigned kMostBits = 5;
  if (!shape.is_wide) return kMostBits;
  return std::min<unsigned>(std::countr_zero(shape.lanes), kMostBits);
}

void TileTree::define_in(KernelSource& source, const Shape& shape) {
  source.define("RADIX_BITS", radix_bits(shape));
}

void TileTree::allocate_nodes() {
  std::size_t count = 0;
  for (std::size_t on_level = tiles_; on_level != 0; on_level >>= radix_bits(shape_))
    count += on_level;
  nodes_ = call_.queue().allocate<std::uint64_t>(1 + count * node_words_);
}

void TileTree::run(const KernelSource& source, const Launch& launch) {
  if (tiles_ == 1) return launch(Pass::later, nodes_);
  if (!shape_.may_wait) return run_in_two_passes(source, launch);
  allocate_nodes();
  call_.queue().fill(nodes_, 0);
  launch(Pass::single, nodes_);
}

void TileTree::run_in_two_passes(const KernelSource& source, const Launch& launch) {
  allocate_nodes();
  launch(Pass::totals, nodes_);
  std::uint32_t level = 0;
  for (std::size_t above = tiles_; (above >>= radix_bits(shape_)) != 0; ++level) {
    launch_each(call_, source.kernel("join_nodes"), above,
                {nodes_, static_cast<std::uint32_t>(tiles_), level});
  }
  launch(Pass::later, nodes_);
}

}  // namespace stoker::algorithm
