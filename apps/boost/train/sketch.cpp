#include "train/sketch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "data/exact_sum.hpp"
#include "parallel.hpp"
#include "scramble.hpp"
#include "train/labels.hpp"
#include "train/sample_bounds.hpp"

namespace stoker::boost {
namespace {

/// Draws about the same number of each feature's values, however many are missing.
class Sampler {
 public:
  Sampler(const Engine& engine, const Table& table, const std::vector<Feature>& features,
          const FeatureRanges& ranges, std::size_t size)
      : threads_(engine.threads), size_(size) {
    for (std::size_t column = 0; column < table.width; ++column) {
      const auto present = static_cast<std::uint64_t>(ranges.present[column]);
      const bool is_wanted = present != 0 && !features[column].is_categorical();
      drawn_below_.push_back(is_wanted ? std::min<std::uint64_t>(size, present) * kDraws / present
                                       : 0);
    }
    float largest = 1e-15F;
    if (table.is_weighted)
      table.for_labels([&](float /*label*/, float weight, std::uint64_t /*row*/) {
        largest = std::max(largest, weight);
      });
    const WholeWeight whole(table.is_weighted ? reduced(engine.ranks, largest, Reduction::max) : 1);
    const std::uint64_t widest = std::ranges::max(drawn_below_);
    rows_.reserve(std::min(table.rows, size * 9 / 8));
    for (const Part& part : table.parts) {
      is_dense_ = is_dense_ && part.matrix.is_dense();
      for (std::size_t row = 0; row < part.matrix.rows; ++row) {
        const std::uint64_t draw =
            scramble((part.first_row + row + 1) * 0x9E3779B97F4A7C15U) % kDraws;
        if (draw < widest && part.weight(row) != 0)
          rows_.push_back({&part.matrix, row, narrow(draw), narrow(whole(part.weight(row)))});
      }
    }
  }

  /// Calls `use(column, sketch, spare)` from several threads.
  template <class Use>
  void sketch(std::size_t first, std::size_t end, const Use& use) const {
    // A dense row is read a cache line at a time, and a sparse one as seldom as can be.
    const std::size_t block = std::min(divide_up(end - first, threads_), is_dense_ ? 16 : end);
    in_parallel(divide_up(end - first, block), threads_, [&](std::size_t task) {
      const std::size_t from = first + task * block, to = std::min(from + block, end);
      std::vector<Sketch> sketches(to - from);
      is_dense_ ? draw_dense(from, sketches) : draw_sparse(from, sketches);
      Sketch spare;
      for (std::size_t column = from; column < to; ++column)
        use(column, std::move(sketches[column - from]), spare);
    });
  }

 private:
  static constexpr std::uint64_t kDraws = std::uint64_t{1} << 32;
  struct Row {
    const Matrix* matrix;
    std::size_t row;
    std::uint32_t draw, weight;
  };

  static std::uint64_t entry_of(float value, const Row& row) {
    return std::uint64_t{key_of(value + 0.0F)} << 32 | row.weight;
  }

  /// Each of these fills the sketches of the columns from `first` on.
  void draw_dense(std::size_t first, std::span<Sketch> sketches) const {
    for (Sketch& sketch : sketches)
      sketch.reserve(std::min(rows_.size(), size_ * 9 / 8) + kSpareEntries);
    // These rows stay in the nearest cache from one column to the next.
    constexpr std::size_t kTile = 128;
    std::array<const float*, kTile> cells{};
    std::array<std::uint64_t, kTile> drawn{};
    for (std::size_t start = 0; start < rows_.size(); start += kTile) {
      const std::size_t count = std::min(kTile, rows_.size() - start);
      const Row* const tile = &rows_[start];
      for (std::size_t at = 0; at < count; ++at) {
        const Matrix& matrix = *tile[at].matrix;
        cells[at] = &matrix.values[tile[at].row * matrix.width + first];
        __builtin_prefetch(cells[at] + sketches.size() - 1);
      }
      for (std::size_t column = 0; column < sketches.size(); ++column) {
        const std::uint64_t below = drawn_below_[first + column];
        std::uint64_t* end = drawn.data();
        for (std::size_t at = 0; at < count; ++at) {
          const float value = cells[at][column];
          if (tile[at].draw < below && !std::isnan(value)) *end++ = entry_of(value, tile[at]);
        }
        sketches[column].insert(sketches[column].end(), drawn.data(), end);
      }
    }
  }

  void draw_sparse(std::size_t first, std::span<Sketch> sketches) const {
    for (const Row& row : rows_) {
      const auto draw = [&](std::size_t column, float value) {
        if (row.draw < drawn_below_[column] && !std::isnan(value))
          sketches[column - first].push_back(entry_of(value, row));
      };
      row.matrix->for_cells(row.row, first, first + sketches.size(), draw);
    }
  }

  std::size_t threads_, size_;
  bool is_dense_ = true;
  std::vector<std::uint64_t> drawn_below_;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<std::vector<float>> find_quantiles(const Engine& engine, const Table& table,
                                               const std::vector<Feature>& features,
                                               const FeatureRanges& ranges, std::size_t bins) {
  const std::size_t size = std::max<std::size_t>(1U << 16, 64 * bins);
  const Span span("find quantiles");
  const Sampler sampler(engine, table, features, ranges, size);
  std::vector<std::vector<float>> bounds(table.width);
  const auto cut = [&](std::size_t column, Sketch sketch, Sketch& spare) {
    if (ranges.present[column] == 0 || features[column].is_categorical()) return;
    bounds[column] =
        lower_bounds(std::move(sketch), spare, ranges.least[column], ranges.most[column], bins);
  };
  if (engine.ranks.size() == 1) {
    sampler.sketch(0, table.width, cut);
    return bounds;
  }

  constexpr std::size_t kEntriesAtOnce = 1U << 23;
  for (std::size_t first = 0, end = 0; first < table.width; first = end) {
    for (std::size_t entries = 0; end < table.width && entries < kEntriesAtOnce; ++end)
      entries += std::min<std::size_t>(size, ranges.present[end]);
    std::vector<Sketch> sketches(end - first);
    sampler.sketch(first, end, [&](std::size_t column, Sketch own, Sketch& /*spare*/) {
      sketches[column - first] = std::move(own);
    });
    Sketch message;
    for (Sketch& sketch : sketches) {
      message.push_back(sketch.size());
      message.insert(message.end(), sketch.begin(), sketch.end());
      sketch.clear();
    }
    const Sketch all = engine.ranks.all_gather(message).values;
    for (std::size_t at = 0, count = 0; at < all.size(); at += all[at] + 1, ++count) {
      Sketch& sketch = sketches[count % sketches.size()];
      sketch.insert(sketch.end(), all.begin() + at + 1, all.begin() + at + 1 + all[at]);
    }
    in_parallel(sketches.size(), engine.threads, [&](std::size_t place) {
      Sketch spare;
      cut(first + place, std::move(sketches[place]), spare);
    });
  }
  return bounds;
}

Categories find_categories(const Engine& engine, const Table& table, std::size_t column,
                           const FeatureRanges& ranges) {
  constexpr std::size_t kMostCategories = 16 * layout::BINS_A_COLUMN;
  if (ranges.present[column] == 0) return {};
  std::vector<std::int64_t> counts(static_cast<std::size_t>(ranges.most[column]) + 1);
  for (const Part& part : table.parts) {
    for (std::size_t row = 0; row < part.matrix.rows; ++row) {
      part.matrix.for_cells(row, column, column + 1, [&](std::size_t /*column*/, float code) {
        if (std::isnan(code) || part.weight(row) == 0) return;
        if (code != std::floor(code))
          throw InvalidArgument(
              fmt::format("feature {} has categories, but {} is not a whole code", column, code));
        ++counts[static_cast<std::size_t>(code)];
      });
    }
  }
  engine.ranks.all_reduce(counts);
  std::vector<float> codes;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] != 0) codes.push_back(static_cast<float>(code));
  }
  std::ranges::stable_sort(codes, std::greater(),
                           [&](float code) { return counts[static_cast<std::size_t>(code)]; });
  codes.resize(std::min(codes.size(), kMostCategories));
  std::ranges::sort(codes);
  constexpr std::int64_t kEnoughRows = 20, kFewCategories = 16;
  const auto is_frequent = [](std::int64_t count) { return count >= kEnoughRows; };
  return {std::move(codes), std::ranges::count_if(counts, is_frequent) > kFewCategories};
}

}  // namespace stoker::boost
