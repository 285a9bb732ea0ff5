#include "train/sketch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "data/exact_sum.hpp"
#include "parallel.hpp"
#include "scramble.hpp"
#include "train/labels.hpp"

namespace stoker::boost {
namespace {

/// Each is a value's key, then its weight.
using Sketch = std::vector<std::uint64_t>;

void sort_by_key(Sketch& sketch) {
  constexpr std::size_t kDigits = 2048;
  if (sketch.size() < kDigits) return std::sort(sketch.begin(), sketch.end());
  Sketch spare(sketch.size());
  for (int shift = 32; shift < 64; shift += 11) {
    std::array<std::uint32_t, kDigits> starts{};
    for (const std::uint64_t entry : sketch) ++starts[(entry >> shift) % kDigits];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const std::uint64_t entry : sketch) spare[starts[(entry >> shift) % kDigits]++] = entry;
    sketch.swap(spare);
  }
}

/// A value that is heavier than a bin has one to itself, and the others share the rest evenly.
std::vector<float> lower_bounds(const Sketch& sorted, float least, float most, std::size_t bins) {
  std::vector<std::pair<std::uint32_t, std::uint64_t>> values{{key_of(least), 0}};
  values.reserve(sorted.size() + 2);
  std::uint64_t total = 0;
  for (const std::uint64_t entry : sorted) {
    if (values.back().first != entry >> 32) values.emplace_back(entry >> 32, 0);
    values.back().second += entry & 0xFFFFFFFFU;
    total += entry & 0xFFFFFFFFU;
  }
  if (values.back().first != key_of(most)) values.emplace_back(key_of(most), 0);

  const std::uint64_t heavy = total / bins + 1;
  std::uint64_t light_left = total;
  std::size_t heavy_left = 0;
  for (const auto& [key, weight] : values) {
    if (weight < heavy) continue;
    light_left -= weight;
    ++heavy_left;
  }
  std::vector<float> bounds;
  std::uint64_t filled = 0, wanted = 0;
  for (std::size_t at = 0; at < values.size() && bounds.size() < bins; ++at) {
    const auto [key, weight] = values[at];
    const std::size_t bins_left = bins - bounds.size();
    const bool is_heavy = weight >= heavy;
    if (filled >= wanted || values.size() - at <= bins_left ||
        (is_heavy && bins_left > heavy_left)) {
      bounds.push_back(from_key(key));
      wanted = is_heavy ? 0 : light_left / (std::max(bins_left, heavy_left + 1) - heavy_left);
      filled = 0;
    }
    filled += weight;
    if (is_heavy) {
      --heavy_left;
      wanted = 0;
    } else {
      light_left -= weight;
    }
  }
  return bounds;
}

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

  /// Calls `use(column, sorted)` from several threads.
  template <class Use>
  void sketch(std::size_t first, std::size_t end, const Use& use) const {
    // A dense row is read a cache line at a time, and a sparse one as seldom as can be.
    const std::size_t block = std::min(divide_up(end - first, threads_), is_dense_ ? 16 : end);
    in_parallel(divide_up(end - first, block), threads_, [&](std::size_t task) {
      const std::size_t from = first + task * block, to = std::min(from + block, end);
      std::vector<Sketch> sketches(to - from);
      for (Sketch& sketch : sketches)
        sketch.reserve(is_dense_ ? std::min(rows_.size(), size_ * 9 / 8) : 0);
      for (std::size_t at = 0; at < rows_.size(); ++at) {
        const Row &row = rows_[at], &soon = rows_[std::min(at + 16, rows_.size() - 1)];
        if (is_dense_)
          __builtin_prefetch(&soon.matrix->values[soon.row * soon.matrix->width + to - 1]);
        row.matrix->for_cells(row.row, from, to, [&](std::size_t column, float value) {
          if (row.draw < drawn_below_[column] && !std::isnan(value))
            sketches[column - from].push_back(std::uint64_t{key_of(value + 0.0F)} << 32 |
                                              row.weight);
        });
      }
      for (std::size_t column = from; column < to; ++column) {
        sort_by_key(sketches[column - from]);
        use(column, std::move(sketches[column - from]));
      }
    });
  }

 private:
  static constexpr std::uint64_t kDraws = std::uint64_t{1} << 32;
  struct Row {
    const Matrix* matrix;
    std::size_t row;
    std::uint32_t draw, weight;
  };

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
  const Sampler sampler(engine, table, features, ranges, size);
  std::vector<std::vector<float>> bounds(table.width);
  const auto cut = [&](std::size_t column, const Sketch& sorted) {
    if (ranges.present[column] != 0 && !features[column].is_categorical())
      bounds[column] = lower_bounds(sorted, ranges.least[column], ranges.most[column], bins);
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
    sampler.sketch(first, end, [&](std::size_t column, Sketch sorted) {
      sketches[column - first] = std::move(sorted);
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
      sort_by_key(sketches[place]);
      cut(first + place, sketches[place]);
    });
  }
  return bounds;
}

std::vector<float> find_categories(const Engine& engine, const Table& table, std::size_t column,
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
  return codes;
}

}  // namespace stoker::boost
