#pragma once

#include "train/feature_ranges.hpp"

namespace stoker::boost {

struct Categories {
  std::vector<float> codes;  ///< of the most frequent, in rising order
  /// Whether many have enough rows for their order by weight to mean something. Sets of such
  /// categories save many splits. With few, or with rare ones, a set mostly fits noise.
  bool are_worth_grouping = false;
};

/// For each feature, over all ranks. A numeric one has none.
std::vector<Categories> find_categories(const Survey& survey, const std::vector<Feature>& features,
                                        const FeatureRanges& ranges);

}  // namespace stoker::boost
