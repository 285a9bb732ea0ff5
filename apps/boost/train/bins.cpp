#include "train/bins.hpp"

#include <algorithm>
#include <numeric>

#include "data/exact_sum.hpp"
#include "train/categories.hpp"
#include "train/sketch.hpp"

namespace stoker::boost {
namespace {

/// Sparse rows stay so unless one byte in this many would hold a value. Dense ones are then faster,
/// and take at most twice the memory that the raw entries do.
constexpr std::size_t kBytesAnEntry = 16;

}  // namespace

Bins::Bins(const Engine& engine, const Table& table, const std::vector<Feature>& described,
           const Parameters& parameters)
    : width(table.width), find_bins_(engine.kernel(Unit::rows, "find_bins")) {
  const Span span("find bins");
  const std::vector<int> monotone = parameters.monotone_for(described);
  const Survey survey(engine, table);
  const FeatureRanges ranges(survey, described);
  present = ranges.present;
  // Each column keeps one of its 256 values for the missing.
  auto all_edges = find_quantiles(survey, described, ranges,
                                  parameters.max_bin - parameters.max_bin / layout::CELLS_A_COLUMN);
  std::vector<Categories> categories = find_categories(survey, described, ranges);
  std::size_t bound_count = 1;
  for (const std::vector<float>& own : all_edges) bound_count += own.size();
  edges.reserve(bound_count);
  std::vector<std::uint32_t> column_features, source_features;
  for (std::size_t source = 0; source < width; ++source) {
    source_features.push_back(narrow(features.size()));
    std::vector<float>& own = all_edges[source];
    layout::uint kind = layout::NUMERIC;
    if (described[source].is_categorical()) {
      Categories& found = categories[source];
      own = std::move(found.codes);
      const auto& limit = parameters.max_cat_to_onehot;
      const bool groups = limit ? own.size() >= *limit : found.are_worth_grouping;
      kind = groups ? layout::PARTITIONED : layout::ONE_HOT;
      set_words = std::max(set_words, divide_up(own.size(), 32));
    }
    // The root's sums come from the first feature, so there must be one.
    if (own.empty() && (source + 1 < width || !features.empty())) continue;
    const std::size_t own_columns =
        std::max<std::size_t>(divide_up(own.size(), layout::BINS_A_COLUMN), 1);
    column_features.insert(column_features.end(), own_columns, narrow(features.size()));
    features.push_back({narrow(source), kind, narrow(own.size()), narrow(columns),
                        narrow(own_columns), 0, narrow(edges.size()), monotone[source]});
    edges.insert(edges.end(), own.begin(), own.end());
    columns += own_columns;
  }
  stride = divide_up(columns, layout::COLUMNS_A_BLOCK) * layout::COLUMNS_A_BLOCK;
  const auto entries = static_cast<std::size_t>(std::reduce(present.begin(), present.end()));
  are_sparse = reduced(engine.ranks, int{table.is_sparse()}, Reduction::min) != 0 &&
               entries * kBytesAnEntry < table.all_rows * stride;
  lay_out_cells();
  column_features.resize(stride, narrow(features.size()));
  // The columns that pad a dense row belong to one more feature, which has no bins.
  std::vector<layout::Feature> with_padding = features;
  with_padding.emplace_back().column = narrow(columns);
  edges.push_back(0);
  features_on_device = engine.queue.upload(with_padding, {"bins"});
  edges_ = engine.queue.upload(edges, {"bins"});
  column_features_ = engine.queue.upload(column_features, {"bins"});
  source_features_ = engine.queue.upload(source_features, {"bins"});
}

void Bins::lay_out_cells() {
  cells = 1;
  for (layout::Feature& feature : features) {
    feature.cell = are_sparse ? narrow(cells) : feature.column * layout::CELLS_A_COLUMN;
    cells = end_cell_for(feature);
  }
}

std::size_t Bins::first_cell_for(const layout::Feature& feature) const {
  constexpr std::size_t kCellsABlock = layout::COLUMNS_A_BLOCK * layout::CELLS_A_COLUMN;
  return feature.cell - (are_sparse ? 1 : feature.cell % kCellsABlock);
}

std::size_t Bins::end_cell_for(const layout::Feature& feature) const {
  if (are_sparse) return feature.cell + feature.bins + feature.columns - 1;
  return round_up(feature.column + feature.columns, layout::COLUMNS_A_BLOCK) *
         layout::CELLS_A_COLUMN;
}

std::vector<layout::Window> Bins::windows(std::size_t most_cells) const {
  std::vector<layout::Window> all;
  for (std::size_t at = 0; at < features.size(); ++at) {
    const layout::Feature& feature = features[at];
    if (all.empty() || end_cell_for(feature) - all.back().first_cell > most_cells) {
      const std::uint32_t before = are_sparse ? 0 : feature.column % layout::COLUMNS_A_BLOCK;
      all.push_back({narrow(at), 0, feature.column - before, 0, narrow(first_cell_for(feature))});
    }
    ++all.back().features;
    all.back().columns = feature.column + feature.columns - all.back().first_column;
  }
  return all;
}

std::size_t Bins::least_window() const {
  std::size_t least = 0;
  for (const layout::Feature& feature : features)
    least = std::max(least, end_cell_for(feature) - first_cell_for(feature));
  return least;
}

void Bins::apply(const Queue& queue, const Cells& raw, std::size_t page_stride,
                 std::size_t first_row, std::size_t first_word,
                 const View<std::uint8_t>& page) const {
  const View<std::uint8_t> rows = page.slice(first_row * page_stride, raw.rows * page_stride);
  if (raw.is_dense())
    return queue.launch(find_bins_, {stride, raw.rows}, raw.values, narrow(width), column_features_,
                        features_on_device, edges_, rows);
  queue.fill(rows, layout::MISSING);
  raw.visit(queue, "bin_cells", source_features_, features_on_device, edges_, narrow(page_stride),
            narrow(first_row), narrow(first_word), page);
}

}  // namespace stoker::boost
