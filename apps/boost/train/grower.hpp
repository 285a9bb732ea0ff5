#pragma once

#include "train/gradients.hpp"

namespace stoker::boost {

/// A tree on its way from the device.
struct GrownTree {
  /// Waits for it.
  [[nodiscard]] std::vector<TreeNode> nodes(const Bins& bins) const;

  HostBuffer<layout::Node> raw_nodes;
  HostBuffer<std::uint32_t> sets, largest;
  Event arrived;
};

/// Grows one tree after another. Every rank must make the same calls.
class Grower {
 public:
  Grower(const Engine& engine, const Bins& bins, const Rows& rows, const Parameters& parameters,
         const Model& model, std::uint64_t all_rows);

  /// `key` draws the features.
  void grow(const Gradients& gradients, std::uint64_t key);
  /// Makes each leaf the median of its residuals.
  void fit_medians(const Gradients& gradients, std::size_t output);
  void add_leaves(const Rows& rows, std::size_t output) const;
  [[nodiscard]] GrownTree fetch(const Gradients& gradients) const;

 private:
  /// Like a rank, each shard has the tree's nodes, with the ranges of its own rows in them. Shards
  /// add to the same histograms. The first one's nodes get the best splits, and pass them on.
  struct OfShard {
    Buffer<layout::Plan> plan;
    Buffer<layout::Split> splits;
    Buffer<layout::Build> builds;
    Buffer<std::uint32_t> lists;
    Buffer<layout::Node> nodes{};
  };

  [[nodiscard]] const OfShard& lead() const { return shards_.front(); }
  void reserve_nodes(std::size_t count);
  void choose(const Gradients& gradients) const;
  /// `plan` is the device's, or has upper bounds of its counts if one rank works alone.
  void find_splits(const Gradients& gradients, const layout::Plan& plan, std::uint64_t key) const;
  void search_window(const Gradients& gradients, const layout::Plan& plan,
                     const layout::Window& window, std::uint64_t key) const;
  void partition(const layout::Plan& plan) const;
  [[nodiscard]] std::size_t cells_a_slot() const {
    return std::size_t{settings_.slot_columns} * layout::CELLS_A_COLUMN;
  }

  const Engine& engine_;
  const Bins& bins_;
  const Rows& rows_;
  layout::Settings settings_;
  std::vector<layout::Window> windows_;
  std::size_t node_count_ = 0;  ///< or more than the tree has
  Kernel plant_, choose_, partition_, histogram_, evaluate_, add_leaves_;
  std::vector<OfShard> shards_;
  Buffer<layout::Rule> rules_;
  Buffer<std::uint32_t> sets_;
  Buffer<layout::Candidate> candidates_;
  Buffer<std::int64_t> histograms_;
};

}  // namespace stoker::boost
