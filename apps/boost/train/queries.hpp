#pragma once

#include "metrics/metric.hpp"
#include "train/rows.hpp"

namespace stoker::boost {

/// A rank's queries, for the objectives and metrics of ranking. A table without any is one query.
class Queries {
 public:
  /// Every rank must call it.
  Queries(const Engine& engine, const Table& table, const Rows& rows, const Model& model);

  /// Of the margins as they are, in the rows' order. The rows' weights are not yet in them. Every
  /// rank must call it.
  void find_gradients(std::uint64_t key, const View<std::array<float, 2>>& gradients);
  /// The weighted mean over every rank's queries.
  [[nodiscard]] double score(const Metric& metric);
  /// The model's `position_biases`, after the gradients that were found so far.
  [[nodiscard]] const std::vector<std::array<float, 2>>& biases() const { return biases_; }

 private:
  void check_gains() const;
  /// Sorts each query's rows by their margins, with ties as they were given.
  void arrange(const Program& program) const;
  /// For each query, when only its first `top` places count.
  const Buffer<float>& inverse_ideals(std::uint32_t top);
  [[nodiscard]] std::vector<float> per_unlike() const;
  /// Leaves each row's losses in `costs`, if there are biases.
  void pair_rows(std::uint64_t key, const View<std::array<float, 2>>& gradients,
                 const View<std::array<float, 2>>& costs);
  void start_biases(const Model& model);
  /// A position's bias is a power of its rows' losses, as a share of the first position's.
  void learn_biases(std::span<const std::array<float, 2>> costs);

  const Engine& engine_;
  const Shard& rows_;
  std::string_view objective_, formula_;
  layout::Pairing pairing_{};
  std::vector<std::uint32_t> starts_{0};
  std::vector<std::uint64_t> first_rows_;  ///< in the whole data
  std::vector<float> labels_, weights_, discounts_;
  double all_weights_ = 0;
  std::vector<std::array<float, 2>> biases_;  ///< empty without `lambdarank_unbiased`
  double bias_power_ = 0;
  Buffer<std::uint32_t> starts_on_device_, query_of_, order_;
  Buffer<std::array<float, 2>> ranked_;
  Buffer<float> discounts_on_device_, per_unlike_;
  std::map<std::uint32_t, Buffer<float>> inverse_ideals_;
};

}  // namespace stoker::boost
