#include "train/labels.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "data/exact_sum.hpp"

namespace stoker::boost {

void check_labels(const Table& table, Labels kind, std::size_t classes, std::string_view use) {
  const auto check = [&](float label, float /*weight*/, std::uint64_t row) {
    if (const char* complaint = label_complaint(label, kind, classes))
      throw InvalidArgument(fmt::format("the label of row {} is {}; for {} it must be {}", row,
                                        label, use, complaint));
  };
  for (std::size_t column = 0; column < table.label_columns; ++column)
    table.for_labels(check, column);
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
                 const Communicator& ranks)
    : positive_scale(its_positive_scale), are_all_one(!table.is_weighted && positive_scale == 1) {
  constexpr float kLargestWhole = 127;
  ExactSum sum;
  std::array<float, 3> most{are_all_one ? 1.0F : 0.0F, 0, 0};
  auto& [heaviest, farthest, has_other] = most;
  check_labels(table, model.objective.labels, model.outputs(), model.objective.name);
  for (const Part& part : table.parts) {
    if (model.objective.labels == Labels::interval) break;
    for (const float label : part.labels) farthest = std::max(farthest, std::abs(label));
  }
  table.for_labels([&](float label, float given, std::uint64_t row) {
    if (are_all_one) return;
    if (const char* complaint = weight_complaint(given))
      throw InvalidArgument(fmt::format("the weight of row {} is {}; for {} it must be {}", row,
                                        given, model.objective.name, complaint));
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

}  // namespace stoker::boost
