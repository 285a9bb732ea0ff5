#include "train/feature_ranges.hpp"

#include <fmt/format.h>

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

Tally tally_on_device(const Survey& survey) {
  const Queue& queue = survey.engine.queue;
  Tally tally(survey.table.width);
  const auto on_device = queue.allocate<std::array<std::uint32_t, 3>>(survey.table.width);
  queue.fill(on_device, {});
  survey.on_device([&](const Cells& cells, const auto& weights, std::uint64_t /*first_row*/) {
    cells.visit(queue, "tally_cells", weights, on_device);
  });
  const auto found = queue.download(on_device);
  for (std::size_t column = 0; column < found.size(); ++column) {
    const auto [present, least, most] = found[column];
    if (present == 0) continue;
    tally.present[column] = static_cast<std::int32_t>(present);
    tally.least[column] = from_key(~least);
    tally.most[column] = from_key(most);
  }
  return tally;
}

}  // namespace

FeatureRanges::FeatureRanges(const Survey& survey, const std::vector<Feature>& features)
    : present(features.size()),
      least(features.size(), kInfinity),
      most(features.size(), -kInfinity) {
  const Span span("find ranges");
  const Engine& engine = survey.engine;
  const Table& table = survey.table;
  std::mutex mutex;
  const auto add = [&](const Tally& tally) {
    const std::lock_guard lock(mutex);
    for (std::size_t column = 0; column < table.width; ++column) {
      present[column] += tally.present[column];
      // Adding 0 makes -0 and 0 one value, whichever came first.
      least[column] = std::min(least[column], tally.least[column] + 0.0F);
      most[column] = std::max(most[column], tally.most[column] + 0.0F);
    }
  };
  if (survey.is_on_device) {
    add(tally_on_device(survey));
  } else {
    for (const Part& part : table.parts) {
      const std::size_t rows = part.matrix.rows;
      const std::size_t runs = std::min(engine.threads, part.matrix.entries() / (1U << 19) + 1);
      in_parallel(runs, runs, [&](std::size_t run) {
        add(tally_rows(part, rows * run / runs, rows * (run + 1) / runs));
      });
    }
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
