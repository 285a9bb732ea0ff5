#include "train/bins.hpp"

#include "train/sketch.hpp"

namespace stoker::boost {

Bins::Bins(const Engine& engine, const Table& table, const std::vector<Feature>& described,
           const Parameters& parameters)
    : width(table.width), find_bins_(engine.kernel(Unit::rows, "find_bins")) {
  const Span span("find bins");
  const std::vector<int> monotone = parameters.monotone_for(described);
  const FeatureRanges ranges(engine, table, described);
  // Each column keeps one of its 256 values for the missing.
  auto all_edges = find_quantiles(engine, table, described, ranges,
                                  parameters.max_bin - parameters.max_bin / layout::CELLS_A_COLUMN);
  std::vector<std::uint32_t> column_features;
  for (std::size_t source = 0; source < width; ++source) {
    std::vector<float>& own = all_edges[source];
    layout::uint kind = layout::NUMERIC;
    if (described[source].is_categorical()) {
      Categories found = find_categories(engine, table, source, ranges);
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
                        narrow(own_columns), narrow(edges.size()), monotone[source]});
    edges.insert(edges.end(), own.begin(), own.end());
    columns += own_columns;
  }
  stride = divide_up(columns, layout::COLUMNS_A_BLOCK) * layout::COLUMNS_A_BLOCK;
  column_features.resize(stride, narrow(features.size()));
  std::vector<layout::Feature> with_padding = features;
  with_padding.emplace_back();
  edges.push_back(0);
  features_on_device = engine.queue.upload(with_padding, {"bins"});
  edges_ = engine.queue.upload(edges, {"bins"});
  column_features_ = engine.queue.upload(column_features, {"bins"});
}

std::vector<layout::Window> Bins::windows(std::size_t most_columns) const {
  std::vector<layout::Window> all;
  for (std::size_t at = 0; at < features.size(); ++at) {
    const std::uint32_t first = features[at].column, end = first + features[at].columns;
    if (all.empty() || end - all.back().first_column > most_columns)
      all.push_back({narrow(at), 0, first - first % layout::COLUMNS_A_BLOCK, 0});
    ++all.back().features;
    all.back().columns = end - all.back().first_column;
  }
  return all;
}

std::size_t Bins::least_window() const {
  std::size_t least = 0;
  for (const layout::Feature& feature : features)
    least =
        std::max<std::size_t>(least, feature.column % layout::COLUMNS_A_BLOCK + feature.columns);
  return round_up(least, layout::COLUMNS_A_BLOCK);
}

void Bins::apply(const Queue& queue, const View<float>& raw, const View<std::uint8_t>& rows) const {
  queue.launch(find_bins_, {stride, raw.size() / width}, raw, narrow(width), column_features_,
               features_on_device, edges_, rows);
}

}  // namespace stoker::boost
