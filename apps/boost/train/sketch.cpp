#include "train/sketch.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "kernels/sampling.hpp"
#include "parallel.hpp"
#include "train/device_sampler.hpp"

namespace stoker::boost {
namespace {

/// For each feature, the bound on the rows' draws that gives about `size` of its values, however
/// many are missing.
std::vector<std::uint64_t> draw_bounds(const std::vector<Feature>& features,
                                       const FeatureRanges& ranges, std::size_t size) {
  std::vector<std::uint64_t> drawn_below;
  for (std::size_t column = 0; column < features.size(); ++column) {
    const auto present = static_cast<std::uint64_t>(ranges.present[column]);
    const bool is_wanted = present != 0 && !features[column].is_categorical();
    drawn_below.push_back(is_wanted ? (std::min<std::uint64_t>(size, present) << 32) / present : 0);
  }
  return drawn_below;
}

/// Draws the features' samples from rows in the host's memory.
class HostSampler {
 public:
  HostSampler(const Survey& survey, const std::vector<std::uint64_t>& drawn_below, std::size_t size)
      : threads_(survey.engine.threads), size_(size), drawn_below_(drawn_below) {
    const std::uint64_t widest = std::ranges::max(drawn_below_);
    for (const Part& part : survey.table.parts) {
      is_dense_ = is_dense_ && part.matrix.is_dense();
      const std::size_t rows = part.matrix.rows;
      std::vector<std::vector<Row>> runs(std::min(threads_, rows / (1U << 18) + 1));
      in_parallel(runs.size(), runs.size(), [&](std::size_t run) {
        const std::size_t end = rows * (run + 1) / runs.size();
        for (std::size_t row = rows * run / runs.size(); row < end; ++row) {
          const std::uint32_t draw = layout::draw_of(part.first_row + row);
          if (draw < widest && part.weight(row) != 0)
            runs[run].push_back({&part.matrix, row, draw, narrow(survey.whole(part.weight(row)))});
        }
      });
      for (const std::vector<Row>& run : runs) rows_.insert(rows_.end(), run.begin(), run.end());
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
  const std::vector<std::uint64_t>& drawn_below_;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<std::vector<float>> find_quantiles(const Survey& survey,
                                               const std::vector<Feature>& features,
                                               const FeatureRanges& ranges, std::size_t bins) {
  const Span span("find quantiles");
  const Engine& engine = survey.engine;
  const std::size_t size = std::max<std::size_t>(1U << 16, 64 * bins), width = features.size();
  const std::vector<std::uint64_t> drawn_below = draw_bounds(features, ranges, size);
  std::optional<DeviceSampler> on_device;
  std::optional<HostSampler> on_host;
  if (survey.is_on_device) {
    on_device.emplace(survey, drawn_below);
  } else {
    on_host.emplace(survey, drawn_below, size);
  }
  std::vector<std::vector<float>> bounds(width);
  const auto cut = [&](std::size_t column, Sketch sketch, Sketch& spare) {
    if (drawn_below[column] == 0) return;
    bounds[column] =
        lower_bounds(std::move(sketch), spare, ranges.least[column], ranges.most[column], bins);
  };
  if (engine.ranks.size() == 1) {
    if (on_host) on_host->sketch(0, width, cut);
    if (on_device) bounds = on_device->cut(ranges, bins);
    for (std::size_t column = 0; column < width; ++column) {
      if (drawn_below[column] == 0) bounds[column].clear();
    }
    return bounds;
  }

  constexpr std::size_t kEntriesAtOnce = 1U << 23;
  for (std::size_t first = 0, end = 0; first < width; first = end) {
    for (std::size_t entries = 0; end < width && entries < kEntriesAtOnce; ++end)
      entries += std::min<std::size_t>(size, ranges.present[end]);
    std::vector<Sketch> sketches(end - first);
    if (on_device) sketches = on_device->download(first, end);
    if (on_host)
      on_host->sketch(first, end, [&](std::size_t column, Sketch own, Sketch& /*spare*/) {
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

}  // namespace stoker::boost
