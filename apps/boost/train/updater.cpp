#include "train/updater.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stoker::boost {
namespace {

/// A leaf's weight, and twice the loss that it saves.
struct Leaf {
  double weight = 0, saved = 0;
};

Leaf best_leaf(const Parameters& parameters, double raw_g, double raw_h) {
  if (raw_h <= 0) return {};
  const double alpha = parameters.alpha, bound = parameters.max_delta_step.value_or(0);
  const double g = raw_g - std::clamp(raw_g, -alpha, alpha), h = raw_h + parameters.lambda;
  const double weight = bound == 0 ? -g / h : std::clamp(-g / h, -bound, bound);
  return {weight, -weight * (h * weight + 2 * g)};
}

/// The others keep their order, so siblings stay neighbours.
void drop_unreached(std::vector<TreeNode>& nodes) {
  std::vector<bool> is_reached(nodes.size());
  is_reached[0] = true;
  std::vector<std::uint32_t> places(nodes.size());
  std::vector<TreeNode> kept;
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    if (!is_reached[at]) continue;
    if (const std::size_t left = nodes[at].left; left != 0)
      is_reached[left] = is_reached[left + 1] = true;
    places[at] = narrow(kept.size());
    kept.push_back(std::move(nodes[at]));
  }
  for (TreeNode& node : kept) node.left = places[node.left];
  nodes = std::move(kept);
}

}  // namespace

Updater::Updater(const Engine& engine, Task& task)
    : engine_(engine),
      parameters_(task.parameters),
      original_(task.original.value_or(task.start)),
      was_folded_(!original_.folded_scores.empty()) {
  // New leaves would lose the base scores that the old ones held.
  original_.unfold_base_scores();
  if (!task.original) task.start = original_.slice(0, 0);
  // A refresh counts every row, and all trees of a round get the gradients of its start.
  task.parameters.subsample = 1;
  task.parameters.parallel_trees =
      narrow(divide_up(original_.trees.size(), original_.rounds() * original_.outputs()));
}

void Updater::follow(const Table& table, std::shared_ptr<const Rows> rows) {
  followers_.emplace_back(engine_, table, std::move(rows));
}

std::span<const Tree> Updater::trees_of(std::size_t round) const {
  if (round >= original_.rounds())
    throw InvalidArgument(fmt::format(
        "the model has only {} rounds, so process_type=update cannot do more", original_.rounds()));
  const std::size_t first = original_.round_starts[round];
  return std::span(original_.trees).subspan(first, original_.round_starts[round + 1] - first);
}

Tree Updater::update(Tree tree, Gradients& gradients, float shrinkage) const {
  for (const TreeStep step : parameters_.steps)
    step == TreeStep::refresh ? refresh(tree, gradients, shrinkage) : prune(tree, shrinkage);
  for (const RawRows& rows : followers_) rows.add_leaves(tree);
  return tree;
}

void Updater::refresh(Tree& tree, Gradients& gradients, float shrinkage) const {
  const Queue& queue = engine_.queue;
  gradients.start_tree(0);
  queue.fill(gradients.spare_largest(), 0U);
  gradients.find(tree.output);
  std::vector<std::int64_t> sums = followers_.front().sum_at_leaves(tree, gradients);
  const std::vector<std::uint32_t> largest = queue.download(gradients.largest());
  const auto in_units = [&](std::size_t at) {
    return std::ldexp(static_cast<double>(sums[at]), unit_exponent(largest[at % 2]));
  };
  std::vector<double> saved(tree.nodes.size());
  for (std::size_t at = tree.nodes.size(); at-- != 0;) {
    TreeNode& node = tree.nodes[at];
    const std::size_t left = node.left;
    for (std::size_t half = 0; left != 0 && half < 2; ++half)
      sums[2 * at + half] = sums[2 * left + half] + sums[2 * left + 2 + half];
    const Leaf leaf = best_leaf(parameters_, in_units(2 * at), in_units(2 * at + 1));
    saved[at] = leaf.saved;
    node.weight = static_cast<float>(leaf.weight);
    node.cover = static_cast<float>(in_units(2 * at + 1));
    if (left != 0) node.gain = static_cast<float>(saved[left] + saved[left + 1] - leaf.saved);
    if (left == 0 && parameters_.refreshes_leaves) node.value = node.weight * shrinkage;
  }
}

void Updater::prune(Tree& tree, float shrinkage) const {
  std::vector<TreeNode>& nodes = tree.nodes;
  std::vector<std::uint32_t> depths(nodes.size());
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    if (const std::size_t left = nodes[at].left; left != 0)
      depths[left] = depths[left + 1] = depths[at] + 1;
  }
  // Only a split into two leaves goes, so a weak one stays if a strong one lies below it.
  for (std::size_t at = nodes.size(); at-- != 0;) {
    TreeNode& node = nodes[at];
    if (node.left == 0 || nodes[node.left].left != 0 || nodes[node.left + 1].left != 0) continue;
    const bool is_too_deep = parameters_.max_depth != 0 && depths[at] >= parameters_.max_depth;
    if (is_too_deep || node.gain < parameters_.gamma)
      node = {.value = node.weight * shrinkage, .weight = node.weight, .cover = node.cover};
  }
  drop_unreached(nodes);
}

}  // namespace stoker::boost
