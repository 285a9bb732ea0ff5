#pragma once

#include "train/rows.hpp"

namespace stoker::boost {

/// Each row's gradient and hessian for one tree, as whole numbers of a unit that all ranks share.
class Gradients {
 public:
  Gradients(const Engine& engine, const Table& table, const Rows& rows, const Model& model,
            const Weights& weights, float subsample);

  /// Call before each tree. `key` draws the sample.
  void start_tree(std::uint64_t key);
  /// A round's trees are found in the order of their outputs. The work depends only on the output
  /// and the turn, so a capture of it can be replayed for later trees.
  void find(std::size_t output) const;
  /// 0 and 1, for one tree after another.
  [[nodiscard]] std::size_t turn() const { return turn_; }

  [[nodiscard]] View<std::array<std::int32_t, 2>> pairs(std::size_t shard) const {
    return shards_[shard].pairs;
  }
  /// The bits of the largest gradient and hessian, which give the units.
  [[nodiscard]] View<std::uint32_t> largest() const { return largest_.slice(turn_ * 2, 2); }
  /// The next tree's, which this tree's first kernel clears.
  [[nodiscard]] View<std::uint32_t> spare_largest() const {
    return largest_.slice(2 - turn_ * 2, 2);
  }

 private:
  struct OfShard {
    Buffer<float> weights;
    Buffer<std::array<std::int32_t, 2>> pairs;
    Buffer<std::array<float, 2>> norms;
    /// Where each of the table's parts starts in the shard, and that row's place in the whole data.
    Buffer<std::array<std::uint64_t, 2>> parts;
  };

  const Engine& engine_;
  const Rows& rows_;
  layout::uint loss_;
  std::size_t outputs_;
  float max_delta_step_;
  bool has_whole_weights_;
  std::uint64_t sampled_below_;
  std::size_t turn_ = 0;
  Variable key_{std::uint64_t{0}};
  Kernel normalise_, differentiate_, quantise_;
  std::vector<OfShard> shards_;
  Buffer<std::uint32_t> largest_;
};

}  // namespace stoker::boost
