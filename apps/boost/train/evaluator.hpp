#pragma once

#include "train/queries.hpp"
#include "train/risk_sets.hpp"

namespace stoker::boost {

/// The metrics of one evaluation set, over all ranks. They do not depend on the device or the
/// ranks.
class Evaluator {
 public:
  Evaluator(const Engine& engine, const Table& table, const Model& model,
            std::shared_ptr<const Rows> rows, std::vector<Metric> metrics);

  /// In the metrics' order.
  [[nodiscard]] std::vector<double> scores();
  [[nodiscard]] const Rows& rows() const { return *rows_; }

 private:
  void prepare_for(const Metric& metric, const Table& table, const Model& model);
  /// The weighted sum of the rows' losses.
  [[nodiscard]] double sum_of(const Metric& metric, const View<float>& settings) const;

  const Engine& engine_;
  std::shared_ptr<const Rows> rows_;
  layout::uint link_;
  std::vector<Metric> metrics_;
  std::vector<Buffer<float>> settings_;  ///< by metric
  Weights weights_;
  std::vector<Buffer<float>> weights_on_device_;  ///< by shard
  /// These are only for the metrics that need them.
  double log_factorials_ = 0;
  std::vector<float> labels_;
  std::vector<std::int64_t> whole_weights_;
  std::vector<std::size_t> query_starts_;  ///< empty unless curves are within queries
  std::optional<Queries> queries_;
  std::optional<RiskSets> risk_sets_;
};

}  // namespace stoker::boost
