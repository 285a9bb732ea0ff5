#include "train/grower.hpp"

#include <algorithm>
#include <bit>

#include "data/exact_sum.hpp"

namespace stoker::boost {
namespace {

using layout::Plan;
using layout::Settings;

/// Whether each level is one step, and finds all its parents' histograms still there.
bool takes_whole_levels(const Settings& settings) {
  return settings.by_gain == 0 && settings.max_depth < 16 &&
         settings.most_splits >= 1U << (settings.max_depth - 1) &&
         settings.kept_slots >= 1U << (settings.max_depth - 1);
}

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

Settings settings_for(const Engine& engine, const Bins& bins, const Parameters& given,
                      const Model& model, std::uint64_t all_rows) {
  const auto drawn = [](std::size_t among, float share) {
    return narrow(
        std::max<std::size_t>(1, static_cast<std::size_t>(static_cast<float>(among) * share)));
  };
  Settings settings{};
  settings.eta = given.eta;
  settings.lambda = given.lambda;
  settings.alpha = given.alpha;
  settings.gamma = given.gamma;
  settings.min_child_weight = given.min_child_weight;
  settings.max_delta_step = model.max_delta_step;
  settings.max_cat_threshold = given.max_cat_threshold;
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

}  // namespace

Grower::Grower(const Engine& engine, const Bins& bins, const Rows& rows,
               const Parameters& parameters, const Model& model, std::uint64_t all_rows)
    : engine_(engine),
      bins_(bins),
      rows_(rows),
      settings_(settings_for(engine, bins, parameters, model, all_rows)),
      windows_(bins.windows(settings_.slot_columns)),
      plant_(engine.kernel(Unit::growth, "plant")),
      choose_(engine.kernel(Unit::growth, "choose")),
      partition_(engine.kernel(Unit::rows, "partition")),
      histogram_(engine.kernel(Unit::histogram, "histogram")),
      evaluate_(engine.kernel(Unit::growth, "evaluate")),
      add_leaves_(engine.kernel(Unit::rows, "add_leaves")) {
  const Queue& queue = engine.queue;
  const bool by_levels = takes_whole_levels(settings_);
  const std::size_t most_new = settings_.most_splits * (by_levels ? 1 : 2);
  for (const Shard& shard : rows.shards) {
    shards_.push_back({queue.allocate<Plan>(1, {"tree"}),
                       queue.allocate<layout::Split>(settings_.most_splits, {"tree"}),
                       queue.allocate<layout::Build>(most_new, {"tree"}),
                       queue.allocate<std::uint32_t>(2 * shard.count, {"lists of rows"})});
  }
  candidates_ = queue.allocate<layout::Candidate>(most_new * settings_.features, {"candidates"});
  histograms_ = queue.allocate<std::int64_t>(
      (settings_.kept_slots + (by_levels ? 0 : most_new)) * cells_a_slot() * 2, {"histograms"});
  reserve_nodes(1);
}

void Grower::reserve_nodes(std::size_t count) {
  node_count_ = std::min<std::size_t>(count, 2 * settings_.max_leaves - 1);
  if (node_count_ <= lead().nodes.size()) return;
  const auto enlarge = [&]<class T>(Buffer<T>& buffer, std::size_t each) {
    Buffer<T> larger = engine_.queue.allocate<T>(2 * node_count_ * each, {"tree"});
    engine_.queue.fill(larger, T{});
    engine_.queue.copy(buffer, larger.slice(0, buffer.size()));
    buffer = std::move(larger);
  };
  for (OfShard& own : shards_) enlarge(own.nodes, 1);
  enlarge(rules_, 1);
  enlarge(sets_, settings_.set_words);
}

void Grower::grow(const Gradients& gradients, std::uint64_t key) {
  const Queue& queue = engine_.queue;
  for (std::size_t at = 0; at < shards_.size(); ++at) {
    const OfShard& own = shards_[at];
    queue.launch(plant_, {cells_a_slot()}, own.plan, own.nodes, own.splits, own.builds, settings_,
                 narrow(rows_.shards[at].count), histograms_, gradients.spare_largest());
  }
  Plan plan{};
  plan.nodes = plan.builds = 1;
  find_splits(gradients, plan, key);

  // Alone, a rank need not know how the tree is doing, but for its end.
  const bool is_alone = engine_.ranks.size() == 1, by_levels = takes_whole_levels(settings_);
  const std::size_t steps_between_looks = is_alone && settings_.by_gain != 0 ? 8 : 1;
  for (std::size_t step = 1;; ++step) {
    const std::size_t waiting = settings_.by_gain != 0 ? 1 : plan.nodes - plan.first_unseen;
    plan.splits = plan.builds = narrow(std::min<std::size_t>(waiting, settings_.most_splits));
    plan.first_new = plan.first_unseen = plan.nodes;
    plan.nodes += 2 * plan.splits;
    reserve_nodes(plan.nodes);
    choose(gradients);
    if (by_levels && step == settings_.max_depth) return;
    if (!(by_levels && is_alone) && step % steps_between_looks == 0) {
      queue.download(lead().plan, std::span(&plan, 1));
      node_count_ = plan.nodes;
      if (plan.splits == 0 && plan.first_unseen == plan.nodes) return;
      if (plan.builds == 0) continue;
    } else if (!by_levels) {
      plan.builds = 2;
    }
    partition(plan);
    find_splits(gradients, plan, key);
  }
}

void Grower::choose(const Gradients& gradients) const {
  const std::size_t lanes = engine_.shape.lanes;
  for (const OfShard& own : shards_) {
    engine_.queue.launch(choose_, {lanes}, Group{lanes}, own.plan, own.nodes, rules_, sets_,
                         own.splits, own.builds, candidates_, histograms_, bins_.features_on_device,
                         gradients.largest(), settings_, windows_.back());
  }
}

void Grower::partition(const Plan& plan) const {
  const Shape& shape = engine_.shape;
  for (std::size_t at = 0; at < shards_.size(); ++at) {
    const Shard& rows = rows_.shards[at];
    const OfShard& own = shards_[at];
    const std::size_t items =
        std::max(rows.count / shape.moved_together + plan.splits * shape.lanes,
                 plan.builds * cells_a_slot() / (shape.is_cpu ? 65536 : 8));
    engine_.queue.launch(partition_, shape.spread(items), Group{shape.group}, own.plan, own.splits,
                         own.nodes, rules_, sets_, settings_, rows.bins, narrow(rows.count),
                         own.lists, histograms_);
  }
}

void Grower::find_splits(const Gradients& gradients, const Plan& plan, std::uint64_t key) const {
  const Queue& queue = engine_.queue;
  const Range new_nodes{plan.nodes - plan.first_new};
  for (const layout::Window& window : windows_) {
    search_window(gradients, plan, window, key);
    if (&window == &windows_.back()) break;
    if (settings_.set_words != 0)
      queue.launch(engine_.kernel(Unit::growth, "note_sets"), new_nodes, lead().plan, lead().nodes,
                   sets_, candidates_, histograms_, bins_.features_on_device, gradients.largest(),
                   settings_, window);
    queue.fill(histograms_, 0);
  }
  for (const OfShard& other : std::span(shards_).subspan(1)) {
    queue.launch(engine_.kernel(Unit::growth, "pass_on_splits"), new_nodes, lead().plan,
                 lead().nodes, other.nodes);
  }
}

void Grower::search_window(const Gradients& gradients, const Plan& plan,
                           const layout::Window& window, std::uint64_t key) const {
  const Queue& queue = engine_.queue;
  const Shape& shape = engine_.shape;
  const std::size_t bands = divide_up(window.columns, shape.band);
  // A power of two is whole sub-groups, whatever the driver allows this kernel.
  const std::size_t group =
      shape.is_cpu ? shape.lanes
                   : std::bit_floor(std::min<std::size_t>(512, histogram_.max_group_size()));
  for (std::size_t at = 0; at < shards_.size(); ++at) {
    const Shard& rows = rows_.shards[at];
    const OfShard& own = shards_[at];
    const std::size_t parts = std::min(divide_up(shape.units * (shape.is_cpu ? 6 : 4), bands),
                                       rows.count / shape.least_tile + 1);
    queue.launch(histogram_, {bands * group, parts + plan.builds}, Group{group, 1}, own.plan,
                 own.builds, own.splits, narrow(parts), rows.bins, settings_.stride,
                 settings_.slot_columns, window, narrow(rows.count), own.lists, gradients.pairs(at),
                 histograms_);
  }
  const std::size_t slot = cells_a_slot() * 2;
  if (engine_.ranks.size() > 1)
    engine_.ranks.all_reduce(queue, histograms_.slice(plan.first_slot * slot, plan.builds * slot));
  const std::size_t tasks = std::size_t{plan.nodes - plan.first_new} * window.features;
  queue.launch(evaluate_, shape.spread(tasks * shape.lanes, 8), Group{shape.group}, lead().plan,
               lead().nodes, bins_.features_on_device, gradients.largest(), settings_, window, key,
               histograms_, candidates_);
}

void Grower::fit_medians(const Gradients& gradients, std::size_t output) {
  const Queue& queue = engine_.queue;
  node_count_ = queue.download(lead().plan)[0].nodes;
  constexpr std::size_t kCountsANode = 256;
  const std::size_t fitting =
      queue.device().info().max_allocation_bytes / sizeof(std::int64_t) / kCountsANode;
  // Ranks sum their counts, so they must take the same nodes at a time.
  const std::size_t together =
      reduced(engine_.ranks, std::min(node_count_, fitting), Reduction::min);
  const Buffer<std::int64_t> counts =
      queue.allocate<std::int64_t>(together * kCountsANode, {"medians"});
  for (std::size_t first = 0; first < node_count_; first += together) {
    const std::size_t count = std::min(together, node_count_ - first);
    const View<layout::Node> nodes = lead().nodes.slice(first, count);
    for (const std::uint32_t shift : {24U, 16U, 8U, 0U}) {
      queue.fill(counts, 0);
      for (std::size_t at = 0; at < shards_.size(); ++at) {
        const Shard& rows = rows_.shards[at];
        queue.launch(engine_.kernel(Unit::rows, "count_bytes"), {rows.count}, rows.bins, rules_,
                     sets_, settings_, nodes, narrow(first), narrow(count), rows.margins_of(output),
                     rows.labels, gradients.pairs(at), shift, counts);
      }
      engine_.ranks.all_reduce(queue, counts);
      queue.launch(engine_.kernel(Unit::rows, "narrow_medians"), {count}, nodes,
                   rules_.slice(first, count), counts, shift, settings_.eta);
    }
  }
}

void Grower::add_leaves(const Rows& rows, std::size_t output) const {
  for (const Shard& shard : rows.shards) {
    engine_.queue.launch(add_leaves_, {divide_up(shard.count, engine_.shape.walked_together)},
                         shard.bins, narrow(shard.count), rules_, sets_, settings_,
                         shard.margins_of(output));
  }
}

GrownTree Grower::fetch(const Gradients& gradients) const {
  const Queue& queue = engine_.queue;
  const auto copy_of = [&]<class T>(const View<T>& view) {
    HostBuffer<T> host = queue.allocate_host<T>(view.size(), {"tree"});
    queue.copy(view, host);
    return host;
  };
  return {copy_of(lead().nodes.slice(0, node_count_)),
          copy_of(sets_.slice(0, node_count_ * settings_.set_words)), copy_of(gradients.largest()),
          queue.record()};
}

}  // namespace stoker::boost
