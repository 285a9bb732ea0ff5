#include "kernels/engine.hpp"

#include <algorithm>
#include <embedded/boost.hpp>
#include <map>
#include <mutex>

namespace stoker::boost {
namespace {

Source source_of(Unit unit, std::string_view formula) {
  using namespace embedded;
  const auto joined = [](const char* name, auto... files) {
    Source source{"", name};
    for (const std::string_view file : {layout_h, arithmetic_cl, shares_cl, files...})
      source.text += file;
    return source;
  };
  if (unit == Unit::gradients)
    return joined("boost gradients", row_cl, formula, gradients_cl, gradient_sampling_cl);
  if (unit == Unit::scores) return joined("boost scores", row_cl, formula, scores_cl);
  if (unit == Unit::pairs) return joined("boost pairs", query_cl, formula, pairs_cl);
  if (unit == Unit::query_scores)
    return joined("boost query scores", query_cl, formula, query_scores_cl);
  if (unit == Unit::risk_sets) return joined("boost risk sets", risk_sets_cl);
  if (unit == Unit::cells) return joined("boost cells", bins_cl, sampling_h, cells_cl);
  if (unit == Unit::rows) return joined("boost rows", bins_cl, rows_cl, medians_cl);
  if (unit == Unit::histogram) return joined("boost histogram", tiles_cl, histogram_cl);
  if (unit == Unit::sparse_histogram)
    return joined("boost sparse histogram", tiles_cl, sparse_histogram_cl);
  if (unit == Unit::growth) return joined("boost growth", bins_cl, gain_cl, splits_cl, growth_cl);
  if (unit == Unit::allowed) return joined("boost allowed", allowed_cl);
  if (unit == Unit::explain) return joined("boost explain", formula, tests_cl, explain_cl);
  if (unit == Unit::update) return joined("boost update", tests_cl, update_cl);
  return joined("boost predict", tests_cl, predict_cl);
}

std::size_t cpu_band(const DeviceInfo& info) {
  constexpr std::size_t kBytesABlock = layout::COLUMNS_A_BLOCK * (layout::CELLS_A_COLUMN + 4) * 16;
  return layout::COLUMNS_A_BLOCK *
         std::clamp<std::size_t>(info.local_memory_bytes / kBytesABlock, 1, 4);
}

}  // namespace

Shape::Shape(const DeviceInfo& info)
    : is_cpu(info.kind == DeviceKind::cpu && info.sub_group_size == 1),
      units(info.compute_units),
      lanes(info.sub_group_size),
      group(is_cpu ? lanes : std::min<std::size_t>(256, info.max_group_size)),
      judging_group(std::min<std::size_t>(128, group)),
      walked_together(is_cpu ? 32 : 1),
      moved_together(is_cpu ? 2048 : 16),
      least_tile(is_cpu ? 8192 : 1024),
      least_sparse_tile(32),
      stores_tiles(!is_cpu && info.local_memory_bytes >= 40U << 10),
      band(is_cpu ? cpu_band(info) : std::size_t{layout::COLUMNS_A_BLOCK}) {}

Range Shape::spread(std::size_t items, std::size_t worthwhile) const {
  constexpr std::size_t kMostItemsAGroup = 1U << 22;
  const std::size_t useful = divide_up(items, std::max(group, worthwhile));
  const std::size_t least = items / kMostItemsAGroup + 1;
  return {std::max(least, std::min(useful, units * 8)) * group};
}

Program program_of(const Device& device, Unit unit, std::string_view formula) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, Unit, std::string_view>, Program> programs;
  const std::lock_guard lock(mutex);
  const std::tuple key(device.id(), unit, formula);
  if (!programs.contains(key)) {
    const Shape shape(device.info());
    const bool is_sparse = unit == Unit::sparse_histogram;
    programs.emplace(
        key, device.build(source_of(unit, formula),
                          {{{"WALKED_TOGETHER", std::to_string(shape.walked_together)},
                            {"MOVED_TOGETHER", std::to_string(shape.moved_together)},
                            {"FULL_TILE", shape.is_cpu || is_sparse ? "0" : "16384"},
                            {"LEAST_TILE", std::to_string(is_sparse ? shape.least_sparse_tile
                                                                    : shape.least_tile)},
                            {"STORES_TILES", shape.stores_tiles ? "1" : "0"},
                            {"JUDGING_GROUP", std::to_string(shape.judging_group)},
                            {"BAND", std::to_string(shape.band)}}}));
  }
  return programs.at(key);
}

void start_builds(const Device& device) {
  for (const Unit unit : {Unit::rows, Unit::histogram, Unit::growth}) program_of(device, unit);
}

Engine::Engine(const Device& device, Communicator its_ranks, std::size_t its_threads)
    : queue(device),
      ranks(std::move(its_ranks)),
      threads(std::min(its_threads - 1, place({.device = device.id()}).cores - 1) + 1),
      shape(device.info()) {
  start_builds(device);
}

}  // namespace stoker::boost
