#include "train/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "data/exact_sum.hpp"
#include "parallel.hpp"

namespace stoker::boost {
namespace {

/// The least label that has half of the weight at or below it, found a byte at a time.
float median(const Table& table, const Weights& weights, const Communicator& ranks) {
  const WholeWeight whole(weights.largest);
  std::uint64_t found = 0;
  std::int64_t wanted = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    std::array<std::int64_t, 256> sums{};
    table.for_labels([&](float label, float weight, std::uint64_t /*row*/) {
      const std::uint32_t key = key_of(label) >> shift;
      if (key >> 8 == found) sums[key % 256] += whole(weight);
    });
    ranks.all_reduce(sums);
    if (shift == 24) wanted = (std::reduce(sums.begin(), sums.end()) + 1) / 2;
    std::size_t byte = 0;
    while (sums[byte] < wanted) wanted -= sums[byte++];
    found = found << 8 | byte;
  }
  return from_key(static_cast<std::uint32_t>(found));
}

std::vector<float> centred_log_shares(const Table& table, std::size_t classes,
                                      const Weights& weights, const Communicator& ranks) {
  const WholeWeight whole(weights.largest);
  std::vector<std::int64_t> sums(classes);
  table.for_labels([&](float label, float weight, std::uint64_t /*row*/) {
    sums[static_cast<std::size_t>(label)] += whole(weight);
  });
  ranks.all_reduce(sums);
  const auto total = static_cast<double>(std::reduce(sums.begin(), sums.end()));
  std::vector<double> logs;
  for (const std::int64_t sum : sums)
    logs.push_back(std::log(static_cast<double>(sum) / total + 1e-6));
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(classes);
  for (double& log : logs) log -= mean;
  return {logs.begin(), logs.end()};
}

ExactSum weighted_sum(const Table& table, const Weights& weights, std::size_t threads) {
  constexpr std::size_t kRowsWorthAThread = 1U << 15;
  std::vector<ExactSum> sums(std::min(threads, table.rows / kRowsWorthAThread + 1));
  in_parallel(sums.size(), threads, [&](std::size_t run) {
    for (const Part& part : table.parts) {
      const std::size_t rows = part.matrix.rows, end = rows * (run + 1) / sums.size();
      for (std::size_t row = rows * run / sums.size(); row < end; ++row)
        sums[run].add(double{part.labels[row]} * weights.of(part.labels[row], part.weight(row)));
    }
  });
  for (std::size_t run = 1; run < sums.size(); ++run) sums[0].add(sums[run]);
  return sums[0];
}

}  // namespace

const char* label_complaint(float label, const Objective& objective, std::size_t outputs) {
  if (objective.loss == layout::LOGISTIC) return label >= 0 && label <= 1 ? nullptr : "from 0 to 1";
  if (objective.is_multi_class()) {
    const bool fits =
        label >= 0 && label < static_cast<float>(outputs) && label == std::floor(label);
    return fits ? nullptr : "a whole number from 0 to below num_class";
  }
  if (objective.loss == layout::POISSON && label < 0) return "0 or more";
  return std::abs(label) <= 1e15F ? nullptr
                                  : "a number of at most 1e15 in size; scale larger ones down";
}

const char* weight_complaint(float weight) {
  return weight >= 0 && weight <= 1e15F ? nullptr : "from 0 to 1e15; scale larger ones down";
}

Weights::Weights(const Table& table, const Model& model, float its_positive_scale,
                 const Communicator& ranks)
    : positive_scale(its_positive_scale), are_all_one(!table.is_weighted && positive_scale == 1) {
  constexpr float kLargestWhole = 127;
  ExactSum sum;
  std::array<float, 3> most{are_all_one ? 1.0F : 0.0F, 0, 0};
  auto& [heaviest, farthest, has_other] = most;
  table.for_labels([&](float label, float given, std::uint64_t row) {
    const auto check = [&](const char* what, float value, const char* complaint) {
      if (complaint != nullptr)
        throw InvalidArgument(fmt::format("the {} of row {} is {}; for {} it must be {}", what, row,
                                          value, model.objective.name, complaint));
    };
    check("label", label, label_complaint(label, model.objective, model.outputs()));
    most[1] = std::max(most[1], std::abs(label));
    if (are_all_one) return;
    check("weight", given, weight_complaint(given));
    const float weight = of(label, given);
    sum.add(weight);
    most[0] = std::max(most[0], weight);
    if (weight > kLargestWhole || weight != std::floor(weight)) most[2] = 1;
  });
  ranks.all_reduce(most, Reduction::max);
  largest = heaviest;
  are_whole = has_other == 0;
  total = are_all_one ? static_cast<double>(table.all_rows) : sum.over(ranks);
  if (largest < 1e-15F)
    throw InvalidArgument("all weights are zero, or below 1e-15; scale them up");
  if (total * farthest * farthest > 1e37)
    throw InvalidArgument(
        "the weighted squares of the labels would overflow a float; scale the labels or the "
        "weights down");
}

void Weights::require_even(const Table& table, const Communicator& ranks) const {
  if (are_whole) return;
  constexpr float kRange = 1 << 18;
  std::int64_t balance = 0;
  table.for_labels([&](float label, float given, std::uint64_t /*row*/) {
    const float weight = of(label, given);
    if (weight > 0) balance += weight * kRange < largest ? -1 : 1;
  });
  if (reduced(ranks, balance) < 0)
    throw InvalidArgument(
        fmt::format("the weight {} is over {} times those of most rows, which would count for "
                    "nothing; cap the weights",
                    largest, kRange));
}

std::vector<float> fit_base_scores(const Table& table, const Model& model, const Weights& weights,
                                   const Communicator& ranks, std::size_t threads) {
  const layout::uint loss = model.objective.loss;
  if (loss == layout::SOFTMAX) return centred_log_shares(table, model.outputs(), weights, ranks);
  if (loss == layout::ABSOLUTE_ERROR) return {median(table, weights, ranks)};
  const ExactSum sum = weighted_sum(table, weights, threads);
  const auto mean = static_cast<float>(sum.over(ranks) / weights.total);
  if (loss == layout::LOGISTIC) return {std::clamp(mean, kLeastChance, 1 - kLeastChance)};
  return {loss == layout::POISSON ? std::max(mean, 1e-16F) : mean};
}

}  // namespace stoker::boost
