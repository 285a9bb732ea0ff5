#include "train/column_copies.hpp"

#include <algorithm>
#include <numeric>

namespace stoker::boost {
namespace {

/// As many bytes as a row takes beside its bins.
constexpr std::size_t kMostColumns = 24;

}  // namespace

ColumnCopies::ColumnCopies(const Engine& engine, const Bins& bins, const Rows& rows)
    : engine_(engine), bins_(bins), rows_(rows), uses_(bins.columns) {
  const Queue& queue = engine.queue;
  const std::size_t count = std::min(bins.columns, kMostColumns);
  if (rows.stride == layout::SPARSE || rows.are_streamed() ||
      rows.count * count > queue.device().pool().available_bytes() / 4)
    return;
  places_ = queue.allocate<std::int32_t>(bins.columns, {"copies of columns"});
  for (const Page& page : rows.pages)
    copies_.push_back(queue.allocate<std::uint8_t>(page.count * count, {"copies of columns"}));
  copy_most_used();
}

void ColumnCopies::learn_from(const Tree& tree) {
  if (copies_.empty() || bins_.columns <= kMostColumns) return;
  for (const TreeNode& node : tree.nodes) {
    if (node.left == 0) continue;
    const layout::Feature& feature =
        *std::ranges::lower_bound(bins_.features, node.feature, {}, &layout::Feature::source);
    // Other splits do not read the copies.
    if (feature.kind == layout::NUMERIC && feature.columns == 1)
      uses_[feature.column] += node.cover;
  }
  if (++trees_ < next_review_) return;
  next_review_ *= 4;
  copy_most_used();
}

void ColumnCopies::copy_most_used() {
  std::vector<std::uint32_t> columns(uses_.size());
  std::iota(columns.begin(), columns.end(), 0U);
  std::ranges::stable_sort(columns, std::greater(), [&](std::size_t it) { return uses_[it]; });
  columns.resize(std::min(columns.size(), kMostColumns));
  std::ranges::sort(columns);
  if (columns == copied_) return;
  copied_ = columns;
  std::vector<std::int32_t> places(uses_.size(), -1);
  for (std::size_t at = 0; at < columns.size(); ++at)
    places[columns[at]] = static_cast<std::int32_t>(at);
  const Queue& queue = engine_.queue;
  queue.upload(places, places_);
  const Buffer<std::uint32_t> on_device = queue.upload(columns);
  for (std::size_t at = 0; at < copies_.size(); ++at) {
    const Page& page = rows_.pages[at];
    queue.launch(engine_.kernel(Unit::rows, "copy_columns"), {page.count}, page.on_device,
                 narrow(rows_.stride), on_device, narrow(columns.size()), copies_[at]);
  }
}

}  // namespace stoker::boost
