#pragma once

#include <algorithm>
#include <variant>

#include "train/parameters.hpp"
#include "train/queries.hpp"
#include "train/risk_sets.hpp"

namespace stoker::boost {

/// The formula that `Unit::gradients` is built with.
std::string_view gradient_formula(const Objective& objective);

/// The power of two that a unit of the pairs stands for, given one of `Gradients::largest`.
constexpr int unit_exponent(std::uint32_t largest) {
  return std::max(static_cast<int>(largest >> 23) - 149, -100);
}

/// What a user's objective gives for a round: a rank's rows, each with its outputs together.
struct GivenGradients {
  /// In the host's memory, or on the device and ready for any queue.
  using Numbers = std::variant<std::span<const float>, View<float>>;
  Numbers gradients, hessians;
};

/// Each row's gradient and hessian for one tree, as whole numbers of a unit that all ranks share.
class Gradients {
 public:
  Gradients(const Engine& engine, const Table& table, const Rows& rows, const Model& model,
            const Weights& weights, const Parameters& parameters);

  /// Call one of these before each round. Its trees all start from the margins as they are now.
  void start_round(std::uint64_t key);
  /// Throws, and names the row, unless all the numbers are finite. No weights are applied to them.
  void start_round(const GivenGradients& given);
  /// Call before each tree. `key` draws the sample.
  void start_tree(std::uint64_t key);
  /// A round's trees are found in the order of their outputs. Unless the gradients were given, the
  /// work depends only on the output and the turn, so a capture of it can be replayed for later
  /// trees.
  void find(std::size_t output) const;
  /// 0 and 1, for one tree after another.
  [[nodiscard]] std::size_t turn() const { return turn_; }
  /// Null unless the objective ranks.
  [[nodiscard]] const Queries* queries() const { return queries_ ? &*queries_ : nullptr; }

  [[nodiscard]] View<std::array<std::int32_t, 2>> pairs(const Page& page) const {
    return shards_[page.shard].pairs.slice(page.first, page.count);
  }
  /// No number among the pairs is larger in size.
  [[nodiscard]] std::uint32_t most_added() const { return most_added_; }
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
    Buffer<std::array<float, 2>> prepared;  ///< for each row, by the round's preparation
    Buffer<float> frozen_margins;  ///< if a round's later trees would else see its earlier ones
    /// Where each of the table's parts starts in the shard, and that row's place in the whole data.
    Buffer<std::array<std::uint64_t, 2>> parts;
    Buffer<std::array<float, 2>> given{};  ///< a run of the rows for each output
  };

  /// For `sampling_method=gradient_based`.
  struct BySizes {
    std::int64_t left_out;  ///< of all ranks' rows, on average
    float least_chance;
    Buffer<std::int64_t> counts;
    Buffer<float> rule;
  };

  void take_given(const GivenGradients::Numbers& numbers, std::uint32_t is_hessian);
  void find_scales() const;
  [[nodiscard]] Range range_for(std::size_t rows) const;
  /// Empty unless the weights are still to multiply the rounded numbers.
  [[nodiscard]] View<float> whole_weights(const OfShard& own) const;
  /// Before the pairs are rounded, as it changes their units.
  void draw_by_sizes(const BySizes& sample) const;

  const Engine& engine_;
  const Rows& rows_;
  Preparation preparation_;
  std::string_view formula_;
  bool are_given_ = false;
  float positive_scale_;  ///< where the weights do not hold it already
  float per_weight_;
  bool has_whole_weights_;
  std::uint32_t most_added_;
  std::uint64_t sampled_below_;  ///< for a uniform sample
  std::optional<BySizes> by_sizes_;
  std::size_t turn_ = 0;
  Variable key_{std::uint64_t{0}};
  Kernel differentiate_, quantise_;
  std::optional<Queries> queries_;
  std::optional<RiskSets> risk_sets_;
  Buffer<float> settings_, scales_;
  std::vector<OfShard> shards_;
  Buffer<std::uint32_t> largest_;
};

}  // namespace stoker::boost
