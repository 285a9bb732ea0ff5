#include "train/growth_settings.hpp"

#include <algorithm>
#include <numeric>

#include "data/exact_sum.hpp"

namespace stoker::boost {
namespace {

using layout::Settings;

/// Sets `most_splits`, `kept_slots` and `slot_cells`. They only spend memory for speed, and the
/// tree does not depend on them.
void plan_histograms(const Engine& engine, const Bins& bins, std::uint64_t all_rows,
                     Settings& settings) {
  constexpr std::size_t kBytesACell = 2 * sizeof(std::int64_t);
  constexpr std::size_t kModest = 128U << 20, kMost = 1U << 30;
  // A slot comes with the candidates of two nodes.
  const std::size_t slot_bytes =
      bins.cells * kBytesACell + 2 * bins.features.size() * sizeof(layout::Candidate);
  // Nodes with fewer entries than a histogram has cells are built again as fast as they are
  // subtracted. A sparse entry costs several times as much as a dense one.
  const std::size_t entries = bins.are_sparse
                                  ? 4 * std::reduce(bins.present.begin(), bins.present.end())
                                  : all_rows * bins.stride;
  const std::size_t useful = std::clamp(entries / bins.cells * slot_bytes, kModest, kMost);
  const Device& device = engine.queue.device();
  const PoolStatistics pool = device.pool().statistics();
  const std::size_t available = device.pool().available_bytes();
  // What the pool holds idle may lie in pieces.
  const std::size_t fresh = available - std::min(available, pool.reserved_bytes - pool.live_bytes);
  const std::size_t spare = std::min({available / 4, std::max(fresh, pool.largest_free_bytes) / 2,
                                      device.info().max_allocation_bytes});
  const std::size_t bytes = reduced(engine.ranks, std::min(useful, spare), Reduction::min);
  const std::size_t slots = bytes / slot_bytes;
  const std::size_t level =
      settings.max_depth < 16 ? std::size_t{1} << (settings.max_depth - 1) : SIZE_MAX;
  settings.slot_cells = narrow(bins.cells);
  if (settings.by_gain == 0 && level <= std::min<std::size_t>(slots, 2048)) {
    settings.most_splits = settings.kept_slots = narrow(level);
  } else if (slots >= 4) {
    settings.most_splits =
        settings.by_gain != 0 ? 1 : narrow(std::min<std::size_t>(slots / 4, 512));
    settings.kept_slots =
        narrow(std::min<std::size_t>(slots / 2, std::min(settings.max_leaves, 2048U)));
  } else {
    // No histogram is kept, and the two children of one split share the bytes, a window at a time.
    settings.most_splits = 1;
    settings.kept_slots = 0;
    settings.slot_cells = narrow(
        std::clamp(std::min(bytes, kModest) / 2 / kBytesACell, bins.least_window(), bins.cells));
  }
}

}  // namespace

bool takes_whole_levels(const Settings& settings) {
  return settings.by_gain == 0 && settings.max_depth < 16 &&
         settings.most_splits >= 1U << (settings.max_depth - 1) &&
         settings.kept_slots >= 1U << (settings.max_depth - 1);
}

Settings settings_for(const Engine& engine, const Bins& bins, const Parameters& given,
                      const Model& model, std::uint64_t all_rows) {
  const auto drawn = [](std::size_t among, float share) {
    return narrow(
        std::max<std::size_t>(1, static_cast<std::size_t>(static_cast<float>(among) * share)));
  };
  Settings settings{};
  settings.lambda = given.lambda;
  settings.alpha = given.alpha;
  settings.gamma = given.gamma;
  settings.min_child_weight = given.min_child_weight;
  settings.max_delta_step = model.max_delta_step;
  settings.max_cat_threshold = given.max_cat_threshold;
  settings.is_old_checkpoint = given.is_old_checkpoint ? 1 : 0;
  constexpr std::uint32_t kUnlimited = 1U << 24;
  settings.max_depth = std::min(given.max_depth - 1, kUnlimited) + 1;
  const std::uint64_t full_tree =
      std::min<std::uint64_t>(all_rows, 1U << std::min(settings.max_depth, 24U));
  settings.max_leaves = narrow(std::min<std::uint64_t>(given.max_leaves - 1, full_tree - 1) + 1);
  // The order of splits matters only if some are left out.
  settings.by_gain = given.by_gain && settings.max_leaves < full_tree ? 1 : 0;
  settings.features = narrow(bins.features.size());
  settings.features_a_tree = drawn(settings.features, given.colsample_bytree);
  settings.features_a_level = drawn(settings.features_a_tree, given.colsample_bylevel);
  settings.features_a_node = drawn(settings.features_a_level, given.colsample_bynode);
  settings.stride = bins.are_sparse ? layout::uint{layout::SPARSE} : narrow(bins.stride);
  settings.set_words = narrow(bins.set_words);
  plan_histograms(engine, bins, all_rows, settings);
  return settings;
}

}  // namespace stoker::boost
