#pragma once

#include "train/rows.hpp"

namespace stoker::boost {

/// Throws if the metric means nothing for the objective.
void require_fit(layout::uint metric, const Objective& objective);

/// The metrics of one evaluation set, over all ranks. They do not depend on the device or the
/// ranks.
class Evaluator {
 public:
  Evaluator(const Engine& engine, const Table& table, const Model& model,
            std::shared_ptr<const Rows> rows, const std::vector<layout::uint>& metrics);

  [[nodiscard]] double score(layout::uint metric) const;
  [[nodiscard]] const Rows& rows() const { return *rows_; }

 private:
  [[nodiscard]] double area_under_curve() const;

  const Engine& engine_;
  std::shared_ptr<const Rows> rows_;
  layout::uint loss_;
  std::size_t outputs_;
  Kernel score_;
  Weights weights_;
  std::vector<Buffer<float>> weights_on_device_;  ///< by shard
  double log_factorials_ = 0;
  std::vector<std::pair<float, std::int64_t>> labels_and_weights_;  ///< for the AUC
};

}  // namespace stoker::boost
