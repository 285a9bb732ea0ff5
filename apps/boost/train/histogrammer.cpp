#include "train/histogrammer.hpp"

#include <algorithm>
#include <bit>

namespace stoker::boost {
namespace {

/// Cuts a window's columns into bands of about as many entries, and gives their starts and end.
std::vector<std::uint32_t> bands_of(const Bins& bins, const layout::Window& window,
                                    std::size_t bands) {
  const auto features = std::span(bins.features).subspan(window.first_feature, window.features);
  std::size_t total = 1, so_far = 0;
  for (const layout::Feature& feature : features) total += bins.present[feature.source];
  std::vector<std::uint32_t> starts;
  for (const layout::Feature& feature : features) {
    if (so_far * bands >= starts.size() * total) starts.push_back(feature.column);
    so_far += bins.present[feature.source];
  }
  starts.push_back(window.first_column + window.columns);
  return starts;
}

}  // namespace

Histogrammer::Histogrammer(const Engine& engine, const Bins& bins, const layout::Settings& settings)
    : engine_(engine),
      stride_(settings.stride),
      slot_cells_(settings.slot_cells),
      windows_(bins.windows(slot_cells_)),
      kernel_(bins.are_sparse ? engine.kernel(Unit::sparse_histogram, "sparse_histogram")
                              : engine.kernel(Unit::histogram, "histogram")) {
  if (!bins.are_sparse) return;
  std::vector<std::uint32_t> cells;
  for (const layout::Feature& feature : bins.features) {
    for (std::uint32_t column = 0; column < feature.columns; ++column)
      cells.push_back(feature.cell + column * layout::CELLS_A_COLUMN);
  }
  column_cells_ = engine.queue.upload(cells, {"bins"});
  for (const layout::Window& window : windows_)
    band_starts_.push_back(engine.queue.upload(bands_of(bins, window, engine.shape.units)));
}

void Histogrammer::add(const StepBuffers& step, std::size_t builds, std::size_t window,
                       const View<std::uint8_t>& bins, const View<std::uint32_t>& lists,
                       const Gradients& gradients, const Page& page,
                       const View<std::int64_t>& histograms) const {
  const Shape& shape = engine_.shape;
  const std::size_t rows = page.count, most_parts = rows / shape.least_tile + 1;
  // A power of two is whole sub-groups, whatever the driver allows this kernel.
  const std::size_t group =
      shape.is_cpu ? shape.lanes
                   : std::bit_floor(std::min<std::size_t>(512, kernel_.max_group_size()));
  const auto launch = [&](std::size_t across, std::size_t down, std::size_t parts,
                          const auto&... own) {
    engine_.queue.launch(kernel_, {across * group, down}, Group{group, 1}, step.plan, step.builds,
                         step.splits, narrow(parts), bins, own..., slot_cells_, windows_[window],
                         narrow(rows), lists, gradients.pairs(page), histograms);
  };
  if (stride_ != layout::SPARSE) {
    const std::size_t bands = divide_up(windows_[window].columns, shape.band);
    const std::size_t parts =
        std::min(divide_up(shape.units * (shape.is_cpu ? 6 : 4), bands), most_parts);
    return launch(bands, parts + builds, parts, stride_, gradients.most_added());
  }
  const Buffer<std::uint32_t>& bands = band_starts_[window];
  const std::size_t parts = std::min(shape.units * 8, rows / shape.least_sparse_tile + 1);
  launch(shape.is_cpu ? bands.size() - 1 : 1, shape.is_cpu ? builds : parts + builds, parts,
         column_cells_, bands);
}

}  // namespace stoker::boost
