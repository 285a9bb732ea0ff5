#include "train/evaluator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "data/exact_sum.hpp"

namespace stoker::boost {
namespace {

struct Curve {
  double area;  ///< NaN without both kinds of row
  double positives;
};

/// Ranks exchange only a histogram of the scores, in which the rows of one cell are ties.
template <class Split>
Curve curve_of(std::span<const float> scores, const Communicator& ranks, const Split& weights_of) {
  constexpr std::size_t kCells = 1U << 16;
  std::array<float, 2> ends{-std::numeric_limits<float>::max(), -std::numeric_limits<float>::max()};
  for (const float score : scores) ends = {std::max(ends[0], -score), std::max(ends[1], score)};
  ranks.all_reduce(ends, Reduction::max);
  const double scale = (kCells - 1) / std::max(double{ends[0]} + ends[1], 1e-30);
  std::vector<std::int64_t> cells(2 * kCells);
  for (std::size_t row = 0; row < scores.size(); ++row) {
    const auto cell =
        std::min(static_cast<std::size_t>((double{scores[row]} + ends[0]) * scale), kCells - 1);
    const auto [positive, all] = weights_of(row);
    cells[2 * cell] += all - positive;
    cells[2 * cell + 1] += positive;
  }
  ranks.all_reduce(cells);
  double area = 0, negatives = 0, positives = 0;
  for (std::size_t cell = 0; cell < kCells; ++cell) {
    const auto negative = static_cast<double>(cells[2 * cell]),
               positive = static_cast<double>(cells[2 * cell + 1]);
    area += positive * (negatives + negative / 2);
    negatives += negative;
    positives += positive;
  }
  return {area / (negatives * positives), positives};
}

/// In place, from margins to each class's log-odds against the rest.
void to_log_odds(std::vector<float>& margins, std::size_t outputs) {
  const std::size_t rows = margins.size() / outputs;
  std::vector<double> powers(outputs);
  for (std::size_t row = 0; row < rows; ++row) {
    double top = margins[row], sum = 0;
    for (std::size_t output = 0; output < outputs; ++output)
      top = std::max<double>(top, margins[output * rows + row]);
    for (std::size_t output = 0; output < outputs; ++output)
      sum += powers[output] = std::exp(margins[output * rows + row] - top);
    for (std::size_t output = 0; output < outputs; ++output)
      margins[output * rows + row] =
          static_cast<float>(std::log((powers[output] + 1e-30) / (sum - powers[output] + 1e-16)));
  }
}

}  // namespace

void require_fit(layout::uint metric, const Objective& objective) {
  const bool is_for_classes = metric == layout::MLOGLOSS || metric == layout::MERROR;
  if (metric != layout::AUC && is_for_classes != objective.is_multi_class()) {
    throw InvalidArgument(fmt::format("the metric {} does not fit {}; try {}", kMetrics[metric],
                                      objective.name, kMetrics[objective.metric]));
  }
}

Evaluator::Evaluator(const Engine& engine, const Table& table, const Model& model,
                     std::shared_ptr<const Rows> rows, const std::vector<layout::uint>& metrics)
    : engine_(engine),
      rows_(std::move(rows)),
      loss_(model.objective.loss),
      outputs_(model.outputs()),
      score_(engine.kernel(Unit::gradients, "score")),
      weights_(table, model, 1, engine.ranks),
      weights_on_device_(upload_weights(engine.queue, table, *rows_, weights_)) {
  if (std::ranges::count(metrics, layout::POISSON_NLOGLIK) != 0) {
    ExactSum sum;
    table.for_labels([&](float label, float weight, std::uint64_t /*row*/) {
      int sign = 0;
      sum.add(weight * ::lgamma_r(std::max(label, 0.0F) + 1.0, &sign));
    });
    log_factorials_ = sum.over(engine.ranks);
  }
  if (std::ranges::count(metrics, layout::AUC) != 0) {
    const WholeWeight whole(weights_.largest);
    table.for_labels([&](float label, float weight, std::uint64_t row) {
      if (outputs_ == 1 && (label < 0 || label > 1))
        throw InvalidArgument(
            fmt::format("the label of row {} is {}; for auc it must be from 0 to 1", row, label));
      labels_and_weights_.emplace_back(label, whole(weight));
    });
  }
}

double Evaluator::score(layout::uint metric) const {
  if (metric == layout::AUC) return area_under_curve();
  const Queue& queue = engine_.queue;
  const Buffer<std::int64_t> on_device = queue.allocate<std::int64_t>(layout::SCORE_LIMBS);
  queue.fill(on_device, 0);
  for (std::size_t at = 0; at < rows_->shards.size(); ++at) {
    const Shard& rows = rows_->shards[at];
    queue.launch(score_, engine_.shape.spread(rows.count, 4096), Group{engine_.shape.group},
                 rows.margins, rows.labels, weights_on_device_[at], narrow(rows.count),
                 narrow(outputs_), loss_, metric, on_device);
  }
  std::vector<std::int64_t> limbs = queue.download(on_device);
  engine_.ranks.all_reduce(limbs);
  double sum = metric == layout::POISSON_NLOGLIK ? log_factorials_ : 0;
  for (int at = 0; at < layout::SCORE_LIMBS / 2; ++at) {
    // How a sum is cut in two depends on the device, so the carry comes first.
    const std::int64_t low = limbs[2 * at], high = limbs[2 * at + 1] + (low >> 32);
    sum += std::ldexp(std::ldexp(high, 32) + static_cast<double>(low & 0xFFFFFFFF), 16 * at - 150);
  }
  return metric == layout::RMSE ? std::sqrt(sum / weights_.total) : sum / weights_.total;
}

/// For classes, the mean of each against the rest, by their weights.
double Evaluator::area_under_curve() const {
  std::vector<float> scores(outputs_ * rows_->count);
  for (const Shard& shard : rows_->shards) {
    for (std::size_t output = 0; output < outputs_; ++output) {
      engine_.queue.download(
          shard.margins_of(output),
          std::span(scores).subspan(output * rows_->count + shard.first, shard.count));
    }
  }
  if (outputs_ > 1) to_log_odds(scores, outputs_);
  double sum = 0, total = 0;
  for (std::size_t output = 0; output < outputs_; ++output) {
    const Curve curve = curve_of(
        std::span(scores).subspan(output * rows_->count, rows_->count), engine_.ranks,
        [&](std::size_t row) {
          const auto [label, weight] = labels_and_weights_[row];
          const double share =
              outputs_ == 1 ? label : (label == static_cast<float>(output) ? 1.0F : 0.0F);
          return std::pair(static_cast<std::int64_t>(share * static_cast<double>(weight)), weight);
        });
    if (curve.positives != 0) sum += curve.area * curve.positives;
    total += curve.positives;
  }
  return sum / total;
}

}  // namespace stoker::boost
