#include "train/sketch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "data/exact_sum.hpp"
#include "parallel.hpp"
#include "scramble.hpp"
#include "train/labels.hpp"

namespace stoker::boost {
namespace {

/// Each is a value's key, then its weight.
using Sketch = std::vector<std::uint64_t>;
/// Room for what `Values` adds to a sketch.
constexpr std::size_t kEnds = 3;

/// Calls `store(entry, place(entry))` for each entry, in order. Virtual machines often forbid a
/// load to pass a store whose address is not yet known, which makes the plain loop three times as
/// slow. So the loads of several entries come before their stores.
template <class Place, class Store>
void scatter(const Sketch& sketch, const Place& place, const Store& store) {
  constexpr std::size_t kTogether = 8;
  const std::uint64_t* from = sketch.data();
  const std::uint64_t* const end = from + sketch.size();
  for (; end - from >= std::ptrdiff_t{kTogether}; from += kTogether) {
    std::array<std::uint64_t, kTogether> entries, places;
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kTogether; ++at) entries[at] = from[at];
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kTogether; ++at) places[at] = place(entries[at]);
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kTogether; ++at) store(entries[at], places[at]);
  }
  for (; from != end; ++from) store(*from, place(*from));
}

/// `spare` is scratch. A thread keeps it for its next feature, as fresh memory costs more than the
/// sort.
void sort_by_key(Sketch& sketch, Sketch& spare) {
  constexpr std::size_t kDigits = 2048;
  if (sketch.size() < kDigits) return std::sort(sketch.begin(), sketch.end());
  spare.reserve(sketch.capacity());
  spare.resize(sketch.size());
  std::array<std::array<std::uint32_t, kDigits>, 3> starts{};
  scatter(sketch, std::identity(), [&](std::uint64_t entry, std::uint64_t /*place*/) {
    ++starts[0][(entry >> 32) % kDigits];
    ++starts[1][(entry >> 43) % kDigits];
    ++starts[2][entry >> 54];
  });
  int shift = 32;
  for (auto& next : starts) {
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    scatter(
        sketch, [&next, shift](std::uint64_t entry) { return next[(entry >> shift) % kDigits]++; },
        [to = spare.data()](std::uint64_t entry, std::size_t place) { to[place] = entry; });
    sketch.swap(spare);
    shift += 11;
  }
}

/// The distinct values of a sample, in order, with the two ends of its feature among them.
class Values {
 public:
  /// It lives in the memory of `sketch` and `spare`, and overwrites both.
  Values(Sketch& sketch, Sketch& spare, float least, float most) : keys_(sketch), before_(spare) {
    sketch.push_back(std::uint64_t{key_of(least)} << 32);
    sketch.push_back(std::uint64_t{key_of(most)} << 32);
    sort_by_key(sketch, spare);
    before_.resize(sketch.size() + 1);
    before_[0] = 0;
    std::size_t last = 0;
    std::uint64_t total = 0, last_key = sketch[0] >> 32;
    const auto place_of = [&](std::uint64_t entry) {
      return last += std::exchange(last_key, entry >> 32) != entry >> 32 ? 1 : 0;
    };
    scatter(sketch, place_of,
            [&total, keys = keys_.data(), sums = &before_[1]](std::uint64_t entry, std::size_t at) {
              keys[at] = entry >> 32;
              sums[at] = total += entry & 0xFFFFFFFFU;
            });
    keys_.resize(last + 1);
  }

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  float operator[](std::size_t at) const { return from_key(narrow(keys_[at])); }
  [[nodiscard]] std::uint64_t weight(std::size_t first, std::size_t count) const {
    return before_[std::min(first + count, size())] - before_[first];
  }

 private:
  Sketch &keys_, &before_;
};

/// A value that is heavier than a bin has one to itself, and the others share the rest evenly.
std::vector<float> lower_bounds(const Values& values, std::size_t bins) {
  // Most runs of this many values hold no heavy one and start no bin, and are taken in one step.
  constexpr std::size_t kRun = 16;
  std::uint64_t light_left = values.weight(0, values.size());
  const std::uint64_t heavy = light_left / bins + 1;
  std::size_t heavy_left = 0;
  for (std::size_t at = 0; at < values.size(); at += values.weight(at, kRun) < heavy ? kRun : 1) {
    if (values.weight(at, 1) < heavy) continue;
    light_left -= values.weight(at, 1);
    ++heavy_left;
  }
  std::vector<float> bounds;
  std::uint64_t filled = 0, wanted = 0;
  for (std::size_t at = 0, step = 0; at < values.size() && bounds.size() < bins; at += step) {
    const std::size_t bins_left = bins - bounds.size(), values_left = values.size() - at;
    const std::uint64_t run = values.weight(at, kRun);
    step = run < heavy && filled + run < wanted && values_left >= bins_left + kRun ? kRun : 1;
    const std::uint64_t weight = values.weight(at, step);
    const bool is_heavy = weight >= heavy;
    if (filled >= wanted || values_left <= bins_left || (is_heavy && bins_left > heavy_left)) {
      bounds.push_back(values[at]);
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
    for (Sketch& sketch : sketches) sketch.reserve(std::min(rows_.size(), size_ * 9 / 8) + kEnds);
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
    const Values values(sketch, spare, ranges.least[column], ranges.most[column]);
    bounds[column] = lower_bounds(values, bins);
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
