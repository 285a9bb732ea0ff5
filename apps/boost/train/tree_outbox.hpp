#pragma once

#include <deque>
#include <memory>

#include "train/bins.hpp"

namespace stoker::boost {

/// One tree, or several end to end, as the kernels leave them.
template <template <class, MemoryKind> class Array, MemoryKind Kind = MemoryKind::device>
struct RawTrees {
  Array<layout::Node, Kind> nodes;
  Array<std::uint32_t, Kind> sets;     ///< `Bins::set_words` for each node
  Array<std::uint32_t, Kind> largest;  ///< two for each tree, as `Gradients::largest`
};

/// Takes grown trees from the device to the host, in their order. A download holds a GPU up for as
/// long as several short kernels, so small trees gather on the device and leave together.
class TreeOutbox {
 public:
  static constexpr std::size_t kMostGathered = 8;

  TreeOutbox(const Engine& engine, const Bins& bins);

  /// Does not wait. Later work of the queue may overwrite the tree.
  void put(const RawTrees<View>& tree);
  [[nodiscard]] std::size_t size() const { return trees_.size(); }
  /// Waits for the oldest tree.
  std::vector<TreeNode> take();

 private:
  struct Download {
    RawTrees<Buffer, MemoryKind::pinned> trees;
    Event arrived;
  };
  struct Place {
    std::size_t first_node = 0, tree = 0;
    std::shared_ptr<const Download> download{};  ///< null while the tree waits in `gathered_`
  };

  /// For all the trees that have no download yet, which `from` holds.
  void download(const RawTrees<View>& from);
  void download_gathered();

  const Engine& engine_;
  const Bins& bins_;
  Kernel copy_tree_;
  RawTrees<Buffer> gathered_;
  Place next_;  ///< in `gathered_`
  std::deque<Place> trees_;
};

}  // namespace stoker::boost
