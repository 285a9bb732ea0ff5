#include "train/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "data/exact_sum.hpp"

namespace stoker::boost {

void check_labels(const Table& table, Labels kind, std::size_t classes, std::string_view use,
                  std::size_t threads) {
  table.in_runs(threads, [&](const Part& run) {
    for (std::size_t at = 0; at < run.labels.size(); ++at) {
      if (const char* complaint = label_complaint(run.labels[at], kind, classes))
        throw InvalidArgument(fmt::format("the label of row {} is {}; for {} it must be {}",
                                          run.first_row + at / run.label_columns, run.labels[at],
                                          use, complaint));
    }
  });
  if (kind != Labels::interval) return;
  for (const Part& part : table.parts) {
    for (std::size_t row = 0; row < part.matrix.rows; ++row) {
      const float lower = part.label(row, 0), upper = part.label(row, 1);
      if (lower > upper || std::isinf(lower) || !(upper >= 1e-30F))
        throw InvalidArgument(
            fmt::format("the time of row {} is from {} to {}; that must hold a finite time above 0",
                        part.first_row + row, lower, upper));
    }
  }
}

const char* weight_complaint(float weight) {
  return weight >= 0 && weight <= 1e15F ? nullptr : "from 0 to 1e15; scale larger ones down";
}

Weights::Weights(const Table& table, const Model& model, float its_positive_scale,
                 const Engine& engine)
    : positive_scale(its_positive_scale), are_all_one(!table.is_weighted && positive_scale == 1) {
  constexpr float kLargestWhole = 127;
  ExactSum sum;
  std::array<float, 3> most{are_all_one ? 1.0F : 0.0F, 0, 0};
  auto& [heaviest, farthest, has_other] = most;
  check_labels(table, model.objective.labels, model.outputs(), model.objective.name,
               engine.threads);
  std::mutex mutex;
  table.in_runs(engine.threads, [&](const Part& run) {
    ExactSum own_sum;
    float own_heaviest = 0, own_farthest = 0;
    bool own_has_other = false;
    if (model.objective.labels != Labels::interval) {
      for (const float label : run.labels) own_farthest = std::max(own_farthest, std::abs(label));
    }
    for (std::size_t row = 0; !are_all_one && row < run.matrix.rows; ++row) {
      if (const char* complaint = weight_complaint(run.weight(row)))
        throw InvalidArgument(fmt::format("the weight of row {} is {}; for {} it must be {}",
                                          run.first_row + row, run.weight(row),
                                          model.objective.name, complaint));
      const float weight = of(run.label(row), run.weight(row));
      own_sum.add(weight);
      own_heaviest = std::max(own_heaviest, weight);
      own_has_other = own_has_other || weight > kLargestWhole || weight != std::floor(weight);
    }
    const std::lock_guard lock(mutex);
    sum.add(own_sum);
    most = {std::max(most[0], own_heaviest), std::max(most[1], own_farthest),
            own_has_other ? 1 : most[2]};
  });
  const Communicator& ranks = engine.ranks;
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

}  // namespace stoker::boost
