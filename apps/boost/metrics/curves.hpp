#pragma once

#include <span>
#include <stoker/stoker.hpp>

#include "metrics/metric.hpp"

namespace stoker::boost {

/// A rank's rows. Margins have a run of rows for each output, and labels one for each target.
struct ScoredRows {
  std::vector<float> margins;
  std::span<const float> labels;
  std::span<const std::int64_t> weights;
  std::size_t outputs;
  bool are_classes;
};

/// The area under the ROC curve or the precision-recall curve, over all ranks. For several outputs
/// it is their mean; the ROC curve weighs classes by their rows.
double area_under_curve(MetricKind::Form form, ScoredRows rows, const Communicator& ranks);

/// The mean of the areas of all ranks' queries, for one output. `starts` has each query's first
/// row, and the end of the last. A query without a curve or without weight is left out, and
/// otherwise weights do not count.
double area_within_queries(MetricKind::Form form, const ScoredRows& rows,
                           std::span<const std::size_t> starts, const Communicator& ranks);

}  // namespace stoker::boost
