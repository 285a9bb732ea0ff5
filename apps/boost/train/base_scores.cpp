#include "train/base_scores.hpp"

#include <algorithm>
#include <numeric>

#include "data/exact_sum.hpp"
#include "parallel.hpp"

namespace stoker::boost {
namespace {

class Fitter {
 public:
  Fitter(const Table& table, const Model& model, const Weights& weights, const Communicator& ranks,
         std::size_t threads)
      : table_(table), model_(model), weights_(weights), ranks_(ranks), threads_(threads) {}

  [[nodiscard]] float base_score(std::size_t output) const {
    const Objective& objective = model_.objective;
    const std::size_t column = objective.has_levels() ? 0 : output;
    const float level = objective.has_levels()
                            ? model_.objective_settings.numbers(objective.settings)[output]
                            : 0.5F;
    if (objective.start == Start::zero) return objective.link == layout::LOG ? 1 : 0;
    if (objective.start == Start::quantiles) return quantile(column, level);
    if (objective.start == Start::expectiles) return expectile(level);
    if (objective.start == Start::log_time) return static_cast<float>(std::exp(mean_log_time()));
    if (objective.start == Start::mean_log)
      return static_cast<float>(
          std::expm1(mean(column, [](double label) { return std::log1p(label); })));
    const auto average = static_cast<float>(mean(column, std::identity()));
    if (objective.start == Start::majority) return average > 0.5F ? 1 : 0;
    if (objective.link == layout::LOG) return std::max(average, 1e-16F);
    if (objective.labels != Labels::chance) return average;
    const float chance = std::clamp(average, kLeastChance, 1 - kLeastChance);
    return objective.link == layout::LOGIT ? chance
                                           : static_cast<float>(std::log(chance / (1.0 - chance)));
  }

  [[nodiscard]] std::vector<float> centred_log_shares() const {
    const WholeWeight whole(weights_.largest);
    std::vector<std::int64_t> sums(model_.outputs());
    table_.for_labels([&](float label, float weight, std::uint64_t /*row*/) {
      sums[static_cast<std::size_t>(label)] += whole(weight);
    });
    ranks_.all_reduce(sums);
    const auto total = static_cast<double>(std::reduce(sums.begin(), sums.end()));
    std::vector<double> logs;
    for (const std::int64_t sum : sums)
      logs.push_back(std::log(static_cast<double>(sum) / total + 1e-6));
    const double centre =
        std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size());
    for (double& log : logs) log -= centre;
    return {logs.begin(), logs.end()};
  }

 private:
  /// Of `term(part, row)`, over every rank's rows.
  template <class Term>
  [[nodiscard]] double sum(const Term& term) const {
    constexpr std::size_t kRowsWorthAThread = 1U << 15;
    std::vector<ExactSum> sums(std::min(threads_, table_.rows / kRowsWorthAThread + 1));
    in_parallel(sums.size(), threads_, [&](std::size_t run) {
      for (const Part& part : table_.parts) {
        const std::size_t rows = part.matrix.rows, end = rows * (run + 1) / sums.size();
        for (std::size_t row = rows * run / sums.size(); row < end; ++row)
          sums[run].add(term(part, row));
      }
    });
    for (std::size_t run = 1; run < sums.size(); ++run) sums[0].add(sums[run]);
    return sums[0].over(ranks_);
  }

  template <class Function>
  [[nodiscard]] double mean(std::size_t column, const Function& of) const {
    const auto weight = [&](const Part& part, std::size_t row) -> double {
      return part.weight(row) * (part.label(row, column) == 1 ? model_.scale_pos_weight : 1);
    };
    const double total =
        weights_.positive_scale == model_.scale_pos_weight ? weights_.total : sum(weight);
    return sum([&](const Part& part, std::size_t row) {
             return of(double{part.label(row, column)}) * weight(part, row);
           }) /
           total;
  }

  /// The least label that has this share of the weight at or below it, found a byte at a time.
  [[nodiscard]] float quantile(std::size_t column, double level) const {
    const WholeWeight whole(weights_.largest);
    std::uint64_t found = 0;
    std::int64_t wanted = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
      std::array<std::int64_t, 256> sums{};
      const auto count = [&](float label, float weight, std::uint64_t /*row*/) {
        const std::uint32_t key = key_of(label) >> shift;
        if (key >> 8 == found) sums[key % 256] += whole(weight);
      };
      table_.for_labels(count, column);
      ranks_.all_reduce(sums);
      if (shift == 24) {
        const auto total = static_cast<long double>(std::reduce(sums.begin(), sums.end()));
        wanted = std::max<std::int64_t>(std::llrint(std::ceil(total * level)), 1);
      }
      std::size_t byte = 0;
      while (sums[byte] < wanted) wanted -= sums[byte++];
      found = found << 8 | byte;
    }
    return from_key(static_cast<std::uint32_t>(found));
  }

  /// Newton's method, on a loss that is a parabola between any two labels.
  [[nodiscard]] float expectile(double level) const {
    constexpr int kSteps = 4;
    double guess = mean(0, std::identity());
    for (int step = 0; step < kSteps; ++step) {
      const auto share = [&](double label) { return label > guess ? level : 1 - level; };
      const double curvature = mean(0, share);
      if (curvature == 0) break;
      guess = mean(0, [&](double label) { return share(label) * label; }) / curvature;
    }
    return static_cast<float>(guess);
  }

  /// A time that is open at one end counts as its other end, and one that is open at both as 1.
  [[nodiscard]] double mean_log_time() const {
    return sum([](const Part& part, std::size_t row) {
             const double lower = part.label(row, 0), upper = part.label(row, 1);
             const double from = lower != 0 ? lower : upper, to = std::isinf(upper) ? from : upper;
             return std::isinf(from) ? 0 : part.weight(row) * (std::log(from) + std::log(to)) / 2;
           }) /
           weights_.total;
  }

  const Table& table_;
  const Model& model_;
  const Weights& weights_;
  const Communicator& ranks_;
  std::size_t threads_;
};

}  // namespace

std::vector<float> fit_base_scores(const Table& table, const Model& model, const Weights& weights,
                                   const Communicator& ranks, std::size_t threads) {
  const Fitter fitter(table, model, weights, ranks, threads);
  if (model.objective.start == Start::class_shares) return fitter.centred_log_shares();
  std::vector<float> scores(model.outputs());
  for (std::size_t output = 0; output < scores.size(); ++output)
    scores[output] = fitter.base_score(output);
  return scores;
}

}  // namespace stoker::boost
