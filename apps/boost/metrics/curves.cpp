#include "metrics/curves.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/exact_sum.hpp"

namespace stoker::boost {
namespace {

/// The weights of the negative and of the positive rows.
using Cell = std::array<std::int64_t, 2>;

/// From the highest score down. Ranks exchange only this histogram, in which the rows of one cell
/// are ties.
template <class Split>
std::vector<Cell> cells_of(std::span<const float> scores, const Communicator& ranks,
                           const Split& split) {
  constexpr std::size_t kCells = 1U << 16;
  std::array<float, 2> ends{-std::numeric_limits<float>::max(), -std::numeric_limits<float>::max()};
  for (const float score : scores) ends = {std::max(ends[0], -score), std::max(ends[1], score)};
  ranks.all_reduce(ends, Reduction::max);
  const double scale = (kCells - 1) / std::max(double{ends[0]} + ends[1], 1e-30);
  std::vector<std::int64_t> sums(2 * kCells);
  for (std::size_t row = 0; row < scores.size(); ++row) {
    const auto cell =
        std::min(static_cast<std::size_t>((double{scores[row]} + ends[0]) * scale), kCells - 1);
    const Cell own = split(row);
    sums[2 * cell] += own[0];
    sums[2 * cell + 1] += own[1];
  }
  ranks.all_reduce(sums);
  std::vector<Cell> cells;
  for (std::size_t cell = kCells; cell-- > 0;) {
    if (sums[2 * cell] + sums[2 * cell + 1] != 0)
      cells.push_back({sums[2 * cell], sums[2 * cell + 1]});
  }
  return cells;
}

struct Curve {
  double area;  ///< NaN without both kinds of row
  double positives;
};

Curve roc_curve(const std::vector<Cell>& cells) {
  double area = 0, negatives = 0, positives = 0;
  for (auto cell = cells.rbegin(); cell != cells.rend(); ++cell) {
    const auto negative = static_cast<double>((*cell)[0]),
               positive = static_cast<double>((*cell)[1]);
    area += positive * (negatives + negative / 2);
    negatives += negative;
    positives += positive;
  }
  return {area / (negatives * positives), positives};
}

/// Within a cell the two kinds of row are evenly mixed, and the precision is integrated over that.
Curve precision_curve(const std::vector<Cell>& cells) {
  double area = 0, seen = 0, positives = 0;
  for (const Cell& cell : cells) {
    const auto positive = static_cast<double>(cell[1]),
               all = static_cast<double>(cell[0] + cell[1]);
    const double rate = positive / all;
    area += rate * positive;
    if (seen != 0) area += rate * (positives - rate * seen) * std::log1p(all / seen);
    seen += all;
    positives += positive;
  }
  return {positives == seen ? NAN : area / positives, positives};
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

/// The places of `values`, from the highest down, with ties as they were given.
std::vector<std::size_t> falling_order(std::span<const float> values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t row) { return values[row]; });
  return order;
}

/// The share of all pairs that the scores put in the labels' order, with a tie as half. As in
/// XGBoost, the earlier of two rows with one label is the better, and two rows have no curve.
double roc_area_of_query(std::span<const float> scores, std::span<const float> labels) {
  const std::size_t count = scores.size();
  if (count < 3) return NAN;
  std::vector<float> sorted(scores.begin(), scores.end());
  std::ranges::sort(sorted, std::greater());
  // A Fenwick tree over the places in `sorted`, which counts the better rows.
  std::vector<std::size_t> tree(count + 1);
  const auto better_before = [&](std::size_t end) {
    std::size_t sum = 0;
    for (; end != 0; end &= end - 1) sum += tree[end];
    return sum;
  };
  std::size_t halves = 0;
  for (const std::size_t row : falling_order(labels)) {
    const auto ties = std::ranges::equal_range(sorted, scores[row], std::greater());
    const std::size_t first = ties.begin() - sorted.begin();
    halves += better_before(first) + better_before(first + ties.size());
    for (std::size_t at = first + 1; at <= count; at += at & -at) ++tree[at];
  }
  return static_cast<double>(halves) / static_cast<double>(count * (count - 1));
}

double precision_area_of_query(std::span<const float> scores, std::span<const float> labels) {
  constexpr std::int64_t kWhole = 1 << 24;
  std::vector<Cell> cells;
  float last = NAN;
  for (const std::size_t row : falling_order(scores)) {
    if (scores[row] != last || cells.empty()) cells.emplace_back();
    last = scores[row];
    const auto positive = static_cast<std::int64_t>(labels[row] * kWhole);
    cells.back()[0] += kWhole - positive;
    cells.back()[1] += positive;
  }
  return precision_curve(cells).area;
}

}  // namespace

double area_within_queries(MetricKind::Form form, const ScoredRows& rows,
                           std::span<const std::size_t> starts, const Communicator& ranks) {
  const auto area_of =
      form == MetricKind::Form::roc_curve ? roc_area_of_query : precision_area_of_query;
  ExactSum sum;
  std::int64_t curves = 0;
  for (std::size_t query = 0; query + 1 < starts.size(); ++query) {
    const std::size_t first = starts[query], count = starts[query + 1] - first;
    const double area =
        area_of(std::span(rows.margins).subspan(first, count), rows.labels.subspan(first, count));
    if (std::isnan(area) || rows.weights[first] == 0) continue;
    sum.add(area);
    ++curves;
  }
  const double all_areas = sum.over(ranks);
  return all_areas / static_cast<double>(reduced(ranks, curves));
}

double area_under_curve(MetricKind::Form form, ScoredRows rows, const Communicator& ranks) {
  if (rows.are_classes) to_log_odds(rows.margins, rows.outputs);
  const std::size_t count = rows.weights.size();
  const bool is_roc = form == MetricKind::Form::roc_curve;
  double sum = 0, total = 0;
  for (std::size_t output = 0; output < rows.outputs; ++output) {
    const auto split = [&](std::size_t row) {
      const float label = rows.labels[(output * count + row) % rows.labels.size()];
      const double share = rows.are_classes ? (label == static_cast<float>(output) ? 1 : 0) : label;
      const auto positive =
          static_cast<std::int64_t>(share * static_cast<double>(rows.weights[row]));
      return Cell{rows.weights[row] - positive, positive};
    };
    const std::vector<Cell> cells =
        cells_of(std::span(rows.margins).subspan(output * count, count), ranks, split);
    const Curve curve = is_roc ? roc_curve(cells) : precision_curve(cells);
    if (rows.are_classes && curve.positives == 0) continue;
    const double weight = rows.are_classes && is_roc ? curve.positives : 1;
    sum += curve.area * weight;
    total += weight;
  }
  return sum / total;
}

}  // namespace stoker::boost
