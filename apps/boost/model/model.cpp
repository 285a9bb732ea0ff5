#include "model/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stoker/error.hpp>
#include <utility>

namespace stoker::boost {

void Tree::shift_leaves(float amount) {
  for (TreeNode& node : nodes) {
    if (node.left == 0 && amount != 0) node.weight = node.value += amount;
  }
}

void Tree::scale_leaves(float factor) {
  for (TreeNode& node : nodes) {
    if (node.left == 0) node.weight = node.value *= factor;
  }
}

std::vector<float> Model::intercepts() const {
  std::vector<float> margins = base_scores;
  for (float& margin : margins) {
    // The odds are rounded to a float, as XGBoost rounds them.
    if (objective.link == layout::LOGIT)
      margin = static_cast<float>(
          -std::log(double{1 / std::clamp(margin, kLeastChance, 1 - kLeastChance) - 1}));
    if (objective.link == layout::LOG) margin = static_cast<float>(std::log(double{margin}));
  }
  for (std::size_t at = 1; objective.link == layout::GAPS && at < margins.size(); ++at) {
    constexpr float kLeastGap = 1e-6F;
    const double gap = std::max(base_scores[at] - base_scores[at - 1] - kLeastGap, kLeastGap);
    margins[at] = static_cast<float>(gap + std::log(-std::expm1(-gap)));
  }
  return margins;
}

bool Model::has_one_base_score() const {
  return std::ranges::adjacent_find(base_scores, std::not_equal_to()) == base_scores.end();
}

void Model::fold_base_scores() {
  if (has_one_base_score() || !objective.is_multi_class()) return;
  folded_scores = base_scores;
  for (Tree& tree : trees) tree.shift_leaves(std::exchange(base_scores[tree.output], 0.0F));
}

void Model::unfold_base_scores() {
  if (folded_scores.empty()) return;
  for (Tree& tree : trees) {
    const float score = std::exchange(folded_scores[tree.output], 0.0F);
    tree.shift_leaves(-score);
    base_scores[tree.output] += score;
  }
  folded_scores.clear();
}

Model Model::slice(std::size_t first, std::size_t end, std::size_t step) const {
  if (first > end || end > rounds() || step == 0)
    throw InvalidArgument(
        fmt::format("rounds {} to {} are not among the model's {}", first, end, rounds()));
  Model part = *this;
  part.trees.clear();
  part.round_starts = {0};
  for (std::size_t round = first; round < end; round += step) {
    part.trees.insert(part.trees.end(), trees.begin() + round_starts[round],
                      trees.begin() + round_starts[round + 1]);
    part.round_starts.push_back(part.trees.size());
  }
  if (first != 0 || end == 0) part.folded_scores.clear();
  part.attributes.erase("best_iteration");
  part.attributes.erase("best_score");
  return part;
}

std::vector<double> Model::importance(std::string_view kind) const {
  const bool is_mean = kind == "gain" || kind == "cover";
  if (!is_mean && kind != "weight" && kind != "total_gain" && kind != "total_cover") {
    throw InvalidArgument(fmt::format(
        "there is no importance '{}'; there are weight, gain, cover, total_gain and total_cover",
        kind));
  }
  std::vector<double> uses(features.size()), totals(features.size());
  for (const Tree& tree : trees) {
    for (const TreeNode& node : tree.nodes) {
      if (node.left == 0) continue;
      ++uses[node.feature];
      totals[node.feature] += kind.ends_with("gain") ? node.gain : node.cover;
    }
  }
  for (std::size_t at = 0; is_mean && at < totals.size(); ++at)
    totals[at] /= std::max(uses[at], 1.0);
  return kind == "weight" ? uses : totals;
}

}  // namespace stoker::boost
