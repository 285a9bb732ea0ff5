#include "algorithm/tiles.hpp"

#include "base/numbers.hpp"

namespace stoker::algorithm {

void TileTree::allocate_nodes() {
  nodes_ = call_.queue().allocate<std::uint64_t>(1 + tiles_ * divide_up(value_bytes_, 4));
}

void TileTree::run(const Shape& shape, const KernelSource& source, const Launch& launch) {
  if (tiles_ == 1) return launch(Pass::later, nodes_);
  if (!shape.may_wait) return run_in_two_passes(source, launch);
  allocate_nodes();
  call_.queue().fill(nodes_, 0);
  launch(Pass::single, nodes_);
}

void TileTree::run_in_two_passes(const KernelSource& source, const Launch& launch) {
  constexpr std::uint64_t kJoined = 16;
  allocate_nodes();
  launch(Pass::totals, nodes_);
  for (std::uint64_t spacing = 1; 2 * spacing <= tiles_; spacing *= kJoined) {
    launch_each(call_, source.kernel("join_nodes"), divide_up(tiles_, spacing * kJoined),
                {nodes_, std::uint64_t{tiles_}, spacing});
  }
  launch(Pass::later, nodes_);
}

}  // namespace stoker::algorithm
