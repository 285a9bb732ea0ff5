#pragma once

#include "train/feature_ranges.hpp"

namespace stoker::boost {

/// For each numeric feature, the lower bounds of at most `bins` bins of about equal weight. They
/// come from a sample that is drawn by the rows' places in the whole data, so not by its parts.
std::vector<std::vector<float>> find_quantiles(const Survey& survey,
                                               const std::vector<Feature>& features,
                                               const FeatureRanges& ranges, std::size_t bins);

}  // namespace stoker::boost
