#pragma once

#include "train/rows.hpp"

namespace stoker::boost {

/// Each row's gradient and hessian for one tree, as whole numbers of a unit that all ranks share.
class Gradients {
 public:
  Gradients(const Engine& engine, const Table& table, const Rows& rows, const Model& model,
            const Weights& weights, float subsample);

  /// A round's trees are found in the order of their outputs. `key` draws the sample.
  void find(std::size_t output, std::uint64_t key);

  [[nodiscard]] View<std::array<std::int32_t, 2>> pairs() const { return pairs_; }
  /// The bits of the largest gradient and hessian, which give the units.
  [[nodiscard]] View<std::uint32_t> largest() const { return largest_.slice(turn_ * 2, 2); }
  /// The next tree's, which this tree's first kernel clears.
  [[nodiscard]] View<std::uint32_t> spare_largest() const {
    return largest_.slice(2 - turn_ * 2, 2);
  }

 private:
  const Engine& engine_;
  const Rows& rows_;
  layout::uint loss_;
  std::size_t outputs_;
  float max_delta_step_;
  bool has_whole_weights_;
  std::uint64_t sampled_below_;
  std::size_t turn_ = 0;
  Kernel normalise_, differentiate_, quantise_;
  Buffer<float> weights_;
  Buffer<std::array<std::int32_t, 2>> pairs_;
  Buffer<std::array<float, 2>> norms_;
  Buffer<std::uint32_t> largest_;
  Buffer<std::array<std::uint64_t, 2>> parts_;
};

}  // namespace stoker::boost
