#pragma once

#include "train/rows.hpp"

namespace stoker::boost {

/// For Cox's model: which rows are still at risk at each event. A label is a time, and is negative
/// if the row was censored then.
class RiskSets {
 public:
  RiskSets(const Engine& engine, const Table& table, const Rows& rows);

  /// Of the margins as they are. The rows' weights are not yet in them.
  void find_gradients(const View<std::array<float, 2>>& gradients) const;
  /// The negative partial log-likelihood of an event. As in XGBoost, it ignores the weights.
  [[nodiscard]] double score() const;

 private:
  void list_events() const;

  const Engine& engine_;
  const Shard& rows_;
  std::size_t events_ = 0;
  Buffer<std::uint32_t> order_;
  Buffer<std::array<std::uint32_t, 2>> ties_;
  Buffer<float> risks_, shares_, squares_, losses_;
};

}  // namespace stoker::boost
