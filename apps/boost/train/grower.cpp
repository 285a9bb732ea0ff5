#include "train/grower.hpp"

#include <algorithm>

#include "data/exact_sum.hpp"
#include "train/growth_settings.hpp"

namespace stoker::boost {
using layout::Plan;

Grower::Grower(const Engine& engine, const Bins& bins, const Rows& rows,
               const Parameters& parameters, const Model& model, std::uint64_t all_rows)
    : engine_(engine),
      bins_(bins),
      rows_(rows),
      settings_(settings_for(engine, bins, parameters, model, all_rows)),
      histogrammer_(engine, bins, settings_),
      windows_(histogrammer_.windows()),
      plant_(engine.kernel(Unit::growth, "plant")),
      choose_(engine.kernel(Unit::growth, "choose")),
      partition_(engine.kernel(Unit::rows, "partition")),
      evaluate_(engine.kernel(Unit::growth, "evaluate")),
      add_leaves_(engine.kernel(Unit::rows, "add_leaves")) {
  const Queue& queue = engine.queue;
  const bool by_levels = takes_whole_levels(settings_);
  const std::size_t most_new = settings_.most_splits * (by_levels ? 1 : 2);
  allowed_.emplace(engine, bins, parameters, model.features, most_new, settings_);
  // On a CPU an exchange would take a core from the kernels, so nothing is gained by overlap.
  if (by_levels && engine.ranks.size() > 1 &&
      reduced(engine.ranks, std::uint32_t{engine.shape.is_cpu}, Reduction::max) == 0) {
    exchange_queue_.emplace(queue.device());
  }
  for (const Page& page : rows.pages)
    pages_.push_back({{}, queue.allocate<std::uint32_t>(2 * page.count, {"lists of rows"})});
  for (std::size_t side = 0; side < (exchange_queue_ ? 2 : 1); ++side) {
    const std::size_t share = side + 1;
    for (OfPage& own : pages_) {
      own.steps.at(side) = {queue.allocate<Plan>(1, {"tree"}),
                            queue.allocate<layout::Split>(settings_.most_splits, {"tree"}),
                            queue.allocate<layout::Build>(most_new, {"tree"})};
    }
    candidates_.at(side) = queue.allocate<layout::Candidate>(
        divide_up(most_new, share) * settings_.features, {"candidates"});
  }
  histograms_ = queue.allocate<std::int64_t>(
      (settings_.kept_slots + (by_levels ? 0 : most_new)) * cells_a_slot() * 2, {"histograms"});
  reserve_nodes(is_blind() || exchange_queue_ ? std::size_t{2} << settings_.max_depth : 1);
  copies_.emplace(engine, bins, rows);
}

bool Grower::is_blind() const { return engine_.ranks.size() == 1 && takes_whole_levels(settings_); }

void Grower::reserve_nodes(std::size_t count) {
  node_count_ = std::min<std::size_t>(count, 2 * settings_.max_leaves - 1);
  if (node_count_ <= lead().nodes.size()) return;
  const auto enlarge = [&]<class T>(Buffer<T>& buffer, std::size_t each) {
    Buffer<T> larger = engine_.queue.allocate<T>(2 * node_count_ * each, {"tree"});
    engine_.queue.fill(larger, T{});
    engine_.queue.copy(buffer, larger.slice(0, buffer.size()));
    buffer = std::move(larger);
  };
  for (OfPage& own : pages_) enlarge(own.nodes, 1);
  enlarge(rules_, 1);
  enlarge(sets_, settings_.set_words);
}

void Grower::grow(const Gradients& gradients) {
  for (std::size_t at = 0; at < pages_.size(); ++at) {
    const OfPage& own = pages_[at];
    const StepBuffers& first = own.steps[0];
    engine_.queue.launch(plant_, {cells_a_slot()}, first.plan, own.nodes, first.splits,
                         first.builds, settings_, narrow(rows_.pages[at].count), histograms_,
                         gradients.spare_largest());
  }
  last_side_ = 0;
  Step root{gradients};
  root.plan.nodes = root.plan.builds = 1;
  find_splits(root);
  if (exchange_queue_) return grow_sides_by_turns(gradients);
  if (!is_blind()) return grow_with_looks(root);
  for (std::size_t depth = 1;; ++depth) {
    const Step step = whole_level(gradients, depth);
    choose(step, layout::WHOLE_TREE);
    if (depth == settings_.max_depth) return;
    find_splits(step);
  }
}

/// The step that makes the nodes of a depth, or one side's half of them, if every node is split.
Grower::Step Grower::whole_level(const Gradients& gradients, std::size_t depth, std::size_t side,
                                 std::size_t sides) {
  Step step{gradients, {}, side};
  Plan& plan = step.plan;
  plan.splits = plan.builds = narrow((std::size_t{1} << (depth - 1)) / sides);
  plan.first_slot = narrow((sides + side) * plan.builds);
  plan.nodes = 2 * plan.splits;
  step.has_all_its_slots = true;
  return step;
}

void Grower::grow_with_looks(Step step) {
  // Alone, a rank need not know how the tree is doing, but for its end.
  const bool is_alone = engine_.ranks.size() == 1, by_levels = takes_whole_levels(settings_);
  const std::size_t steps_between_looks = is_alone && settings_.by_gain != 0 ? 8 : 1;
  Plan& plan = step.plan;
  for (std::size_t steps = 1;; ++steps) {
    const std::size_t waiting = settings_.by_gain != 0 ? 1 : plan.nodes - plan.first_unseen;
    plan.splits = plan.builds = narrow(std::min<std::size_t>(waiting, settings_.most_splits));
    plan.first_new = plan.first_unseen = plan.nodes;
    plan.nodes += 2 * plan.splits;
    reserve_nodes(plan.nodes);
    choose(step, layout::WHOLE_TREE);
    if (by_levels && steps == settings_.max_depth) return;
    if (steps % steps_between_looks == 0) {
      engine_.queue.download(lead().steps[0].plan, std::span(&plan, 1));
      node_count_ = plan.nodes;
      if (plan.splits == 0 && plan.first_unseen == plan.nodes) return;
      if (plan.builds == 0) continue;
    } else {
      plan.builds = 2;
    }
    find_splits(step);
  }
}

/// While the ranks add up the histograms of one of the root's subtrees, each builds the other's.
void Grower::grow_sides_by_turns(const Gradients& gradients) {
  const Queue& queue = engine_.queue;
  const Step children = whole_level(gradients, 1);
  choose(children, layout::WHOLE_TREE);
  if (settings_.max_depth == 1) return;
  find_splits(children);

  std::optional<std::pair<Step, Event>> built;
  const auto finish_built = [&] {
    if (!built) return;
    auto& [step, is_ready] = *built;
    exchange_queue_->wait(is_ready);
    // A deep level has far fewer nodes than it could, and it then pays to ask how many.
    constexpr std::size_t kLargeBytes = 4U << 20;
    if (step.plan.builds * cells_a_slot() * 2 * sizeof(std::int64_t) > kLargeBytes)
      step.plan.builds = exchange_queue_->download(lead().steps.at(step.side).plan)[0].builds;
    exchange(*exchange_queue_, step);
    queue.wait(exchange_queue_->record());
    evaluate(step, windows_[0]);
    pass_on_splits(step);
    built.reset();
  };
  for (std::size_t depth = 2; depth <= settings_.max_depth; ++depth) {
    for (const std::size_t side : {0, 1}) {
      const Step step = whole_level(gradients, depth, side, 2);
      const layout::uint start = side == 0 ? layout::START_LEFT : layout::START_RIGHT;
      choose(step, depth == 2 ? start : layout::uint{layout::SAME_SIDE});
      if (depth == settings_.max_depth) {
        finish_built();
        continue;
      }
      build_histograms(step, 0);
      const Event is_ready = queue.record();
      finish_built();
      built.emplace(step, is_ready);
    }
  }
}

void Grower::choose(const Step& step, layout::uint part) {
  const std::size_t lanes = engine_.shape.lanes;
  const layout::uint least_slots = step.has_all_its_slots ? step.plan.builds : 0;
  for (const OfPage& own : pages_) {
    const StepBuffers& it = own.steps.at(step.side);
    engine_.queue.launch(choose_, {lanes}, Group{lanes}, it.plan, own.steps.at(last_side_).plan,
                         part, least_slots, own.nodes, rules_, sets_, it.splits, it.builds,
                         candidates_.at(step.side), histograms_, bins_.features_on_device,
                         step.gradients.largest(), settings_, windows_.back());
  }
  last_side_ = step.side;
}

void Grower::partition(const Step& step, std::size_t page, const View<std::uint8_t>& bins) const {
  const Shape& shape = engine_.shape;
  const std::size_t rows = rows_.pages[page].count;
  const OfPage& own = pages_[page];
  const StepBuffers& it = own.steps.at(step.side);
  const std::size_t cleared = page == 0 ? step.plan.builds * cells_a_slot() : 0;
  const std::size_t items = std::max(rows / shape.moved_together + step.plan.splits * shape.lanes,
                                     cleared / (shape.is_cpu ? 65536 : 8));
  engine_.queue.launch(partition_, shape.spread(items), Group{shape.group}, it.plan, it.splits,
                       own.nodes, rules_, sets_, settings_, bins, copies_->places(),
                       copies_->of_page(page), narrow(rows), own.lists,
                       page == 0 ? histograms_.view() : View<std::int64_t>());
}

void Grower::find_splits(const Step& step) const {
  const Queue& queue = engine_.queue;
  for (const layout::Window& window : windows_) {
    build_histograms(step, &window - windows_.data());
    exchange(queue, step);
    evaluate(step, window);
    if (&window == &windows_.back()) break;
    if (settings_.set_words != 0)
      queue.launch(engine_.kernel(Unit::growth, "note_sets"), {step.new_nodes()},
                   lead().steps[0].plan, lead().nodes, sets_, candidates_[0], histograms_,
                   bins_.features_on_device, step.gradients.largest(), settings_, window);
    queue.fill(histograms_, 0);
  }
  pass_on_splits(step);
}

void Grower::build_histograms(const Step& step, std::size_t window) const {
  for (std::size_t at = 0; at < pages_.size(); ++at) {
    const Page& page = rows_.pages[at];
    const View<std::uint8_t> bins = rows_.bins_of(engine_.queue, page);
    if (window == 0 && step.plan.splits != 0) partition(step, at, bins);
    histogrammer_.add(pages_[at].steps.at(step.side), step.plan.builds, window, bins,
                      pages_[at].lists, step.gradients, page, histograms_);
  }
}

void Grower::exchange(const Queue& queue, const Step& step) const {
  if (engine_.ranks.size() == 1) return;
  const std::size_t slot = cells_a_slot() * 2;
  engine_.ranks.all_reduce(queue,
                           histograms_.slice(step.plan.first_slot * slot, step.plan.builds * slot));
}

void Grower::evaluate(const Step& step, const layout::Window& window) const {
  const Shape& shape = engine_.shape;
  const std::size_t tasks = step.new_nodes() * window.features;
  const View<std::uint8_t> allowed =
      allowed_->find(lead().steps.at(step.side).plan, lead().nodes, step.new_nodes(), key_);
  engine_.queue.launch(evaluate_, shape.spread(tasks * shape.lanes, 8), Group{shape.judging_group},
                       lead().steps.at(step.side).plan, lead().nodes, bins_.features_on_device,
                       step.gradients.largest(), settings_, window, key_, allowed, histograms_,
                       candidates_.at(step.side));
}

void Grower::pass_on_splits(const Step& step) const {
  for (const OfPage& other : std::span(pages_).subspan(1)) {
    engine_.queue.launch(engine_.kernel(Unit::growth, "pass_on_splits"), {step.new_nodes()},
                         lead().steps.at(step.side).plan, lead().nodes, other.nodes);
  }
}

void Grower::draw_features(std::uint64_t key) const {
  // A graph need not be told of a key that no kernel reads.
  if (settings_.features_a_node < settings_.features || allowed_->draws()) key_.set(key);
}

void Grower::fit_medians(const Gradients& gradients, std::size_t output) const {
  const Queue& queue = engine_.queue;
  const std::size_t nodes_made = queue.download(lead().steps.at(last_side_).plan)[0].nodes;
  constexpr std::size_t kCountsANode = 256;
  const std::size_t fitting =
      queue.device().info().max_allocation_bytes / sizeof(std::int64_t) / kCountsANode;
  // Ranks sum their counts, so they must take the same nodes at a time.
  const std::size_t together =
      reduced(engine_.ranks, std::min(nodes_made, fitting), Reduction::min);
  const Buffer<std::int64_t> counts =
      queue.allocate<std::int64_t>(together * kCountsANode, {"medians"});
  for (std::size_t first = 0; first < nodes_made; first += together) {
    const std::size_t count = std::min(together, nodes_made - first);
    const View<layout::Node> nodes = lead().nodes.slice(first, count);
    for (const std::uint32_t shift : {24U, 16U, 8U, 0U}) {
      queue.fill(counts, 0);
      for (const Page& page : rows_.pages) {
        queue.launch(engine_.kernel(Unit::rows, "count_bytes"), {page.count},
                     rows_.bins_of(queue, page), rules_, sets_, settings_, nodes, narrow(first),
                     narrow(count), rows_.margins_of(page, output),
                     rows_.shards[page.shard].labels.slice(page.first, page.count),
                     gradients.pairs(page), shift, counts);
      }
      engine_.ranks.all_reduce(queue, counts);
      queue.launch(engine_.kernel(Unit::rows, "narrow_medians"), {count}, nodes,
                   rules_.slice(first, count), counts, shift, settings_.eta);
    }
  }
}

void Grower::add_leaves(const Rows& rows, std::size_t output) const {
  add_leaves(rows, output, rules_, sets_, 1);
}

void Grower::add_leaves(const Rows& rows, const KeptTree& tree, float factor) const {
  add_leaves(rows, tree.output, tree.rules, tree.sets, factor);
}

void Grower::add_leaves(const Rows& rows, std::size_t output, const View<layout::Rule>& rules,
                        const View<std::uint32_t>& sets, float factor) const {
  for (const Page& page : rows.pages) {
    engine_.queue.launch(add_leaves_, {divide_up(page.count, engine_.shape.walked_together)},
                         rows.bins_of(engine_.queue, page), rows.stride, narrow(page.count), rules,
                         sets, settings_, factor, rows.margins_of(page, output));
  }
}

KeptTree Grower::keep(std::size_t output) const {
  const Queue& queue = engine_.queue;
  KeptTree kept{output, queue.allocate<layout::Rule>(node_count_, {"tree"}),
                queue.allocate<std::uint32_t>(node_count_ * settings_.set_words, {"tree"})};
  queue.copy(rules_.slice(0, kept.rules.size()), kept.rules);
  queue.copy(sets_.slice(0, kept.sets.size()), kept.sets);
  return kept;
}

RawTrees<View> Grower::tree(const Gradients& gradients) const {
  return {lead().nodes.slice(0, node_count_), sets_.slice(0, node_count_ * settings_.set_words),
          gradients.largest()};
}

}  // namespace stoker::boost
