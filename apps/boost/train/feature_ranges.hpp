#pragma once

#include "train/survey.hpp"

namespace stoker::boost {

/// Of each feature over all ranks. Rows of no weight are left out.
struct FeatureRanges {
  /// Throws for an infinite value, or one that cannot be a category.
  FeatureRanges(const Survey& survey, const std::vector<Feature>& features);

  std::vector<std::int64_t> present;
  std::vector<float> least, most;
};

}  // namespace stoker::boost
