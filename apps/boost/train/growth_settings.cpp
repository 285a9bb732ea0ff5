#include "train/growth_settings.hpp"

#include <algorithm>

#include "data/exact_sum.hpp"

namespace stoker::boost {
namespace {

using layout::Settings;

/// Sets `most_splits`, `kept_slots` and `slot_columns`. They only spend memory for speed, and the
/// tree does not depend on them.
void plan_histograms(const Engine& engine, const Bins& bins, std::uint64_t all_rows,
                     Settings& settings) {
  constexpr std::size_t kBytesAColumn = 2 * sizeof(std::int64_t) * layout::CELLS_A_COLUMN;
  constexpr std::size_t kModest = 128U << 20, kMost = 1U << 30;
  const std::size_t slot_bytes = bins.stride * kBytesAColumn;
  // Nodes with fewer rows than a column has cells are built again as fast as they are subtracted.
  const std::size_t useful =
      std::clamp<std::size_t>(all_rows / layout::CELLS_A_COLUMN * slot_bytes, kModest, kMost);
  const Device& device = engine.queue.device();
  const std::size_t spare =
      std::min(device.pool().available_bytes() / 4, device.info().max_allocation_bytes);
  const std::size_t bytes = reduced(engine.ranks, std::min(useful, spare), Reduction::min);
  const std::size_t slots = bytes / slot_bytes;
  const std::size_t level =
      settings.max_depth < 16 ? std::size_t{1} << (settings.max_depth - 1) : SIZE_MAX;
  settings.slot_columns = narrow(bins.stride);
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
    const std::size_t blocks =
        std::min(bytes, kModest) / 2 / kBytesAColumn / layout::COLUMNS_A_BLOCK;
    settings.slot_columns =
        narrow(std::clamp(blocks * layout::COLUMNS_A_BLOCK, bins.least_window(), bins.stride));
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
  settings.stride = narrow(bins.stride);
  settings.set_words = narrow(bins.set_words);
  plan_histograms(engine, bins, all_rows, settings);
  return settings;
}

}  // namespace stoker::boost
