#include "train/feature_ranges.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <mutex>

#include "parallel.hpp"

namespace stoker::boost {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Tally {
  explicit Tally(std::size_t width)
      : present(width), least(width, kInfinity), most(width, -kInfinity) {}

  void add(std::size_t column, float value) {
    present[column] += std::isnan(value) ? 0 : 1;
    least[column] = std::min(least[column], value);
    most[column] = std::max(most[column], value);
  }

  std::vector<std::int32_t> present;
  std::vector<float> least, most;
};

Tally tally_rows(const Part& part, std::size_t first, std::size_t end) {
  const Matrix& matrix = part.matrix;
  Tally tally(matrix.width);
  for (std::size_t row = first; row < end; ++row) {
    if (part.weight(row) == 0) continue;
    if (!matrix.is_dense()) {
      matrix.for_cells(row, 0, matrix.width,
                       [&](std::size_t column, float value) { tally.add(column, value); });
      continue;
    }
    const float* values = &matrix.values[row * matrix.width];
    std::int32_t* present = tally.present.data();
    float *least = tally.least.data(), *most = tally.most.data();
#pragma omp simd
    for (std::size_t column = 0; column < matrix.width; ++column) {
      const float value = values[column], low = least[column], high = most[column];
      present[column] += std::isnan(value) ? 0 : 1;
      least[column] = value < low ? value : low;
      most[column] = value > high ? value : high;
    }
  }
  return tally;
}

}  // namespace

FeatureRanges::FeatureRanges(const Engine& engine, const Table& table,
                             const std::vector<Feature>& features)
    : present(table.width), least(table.width, kInfinity), most(table.width, -kInfinity) {
  std::mutex mutex;
  for (const Part& part : table.parts) {
    const std::size_t rows = part.matrix.rows;
    const std::size_t runs = std::min(engine.threads, part.matrix.values.size() / (1U << 19) + 1);
    in_parallel(runs, runs, [&](std::size_t run) {
      const Tally tally = tally_rows(part, rows * run / runs, rows * (run + 1) / runs);
      const std::lock_guard lock(mutex);
      for (std::size_t column = 0; column < table.width; ++column) {
        present[column] += tally.present[column];
        // Adding 0 makes -0 and 0 one value, whichever came first.
        least[column] = std::min(least[column], tally.least[column] + 0.0F);
        most[column] = std::max(most[column], tally.most[column] + 0.0F);
      }
    });
  }
  engine.ranks.all_reduce(present);
  engine.ranks.all_reduce(least, Reduction::min);
  engine.ranks.all_reduce(most, Reduction::max);

  for (std::size_t column = 0; column < table.width; ++column) {
    const Feature& feature = features[column];
    const std::string name =
        feature.name.empty() ? std::to_string(column) : "'" + feature.name + "'";
    if (least[column] == -kInfinity || most[column] == kInfinity)
      throw InvalidArgument(
          fmt::format("feature {} has an infinite value, or one too large for a float; use NaN for "
                      "a missing one",
                      name));
    if (feature.is_categorical() && (least[column] < 0 || most[column] >= kCategoryCodes))
      throw InvalidArgument(
          fmt::format("feature {} has categories, whose codes must be from 0 to below {}", name,
                      kCategoryCodes));
  }
}

}  // namespace stoker::boost
