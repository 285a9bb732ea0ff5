#pragma once

#include "train/feature_ranges.hpp"

namespace stoker::boost {

/// For each numeric feature, the lower bounds of at most `bins` bins of about equal weight. They
/// come from a sample that is drawn by the rows' places in the whole data, so not by its parts.
std::vector<std::vector<float>> find_quantiles(const Engine& engine, const Table& table,
                                               const std::vector<Feature>& features,
                                               const FeatureRanges& ranges, std::size_t bins);

struct Categories {
  std::vector<float> codes;  ///< of the most frequent, in rising order
  /// Whether many have enough rows for their order by weight to mean something. Sets of such
  /// categories save many splits. With few, or with rare ones, a set mostly fits noise.
  bool are_worth_grouping = false;
};

Categories find_categories(const Engine& engine, const Table& table, std::size_t column,
                           const FeatureRanges& ranges);

}  // namespace stoker::boost
