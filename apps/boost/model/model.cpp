#include "model/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stoker/error.hpp>
#include <utility>

namespace stoker::boost {

Objective objective_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Objective& objective : kObjectives) {
    if (objective.name == name) return objective;
    names.push_back(objective.name);
  }
  throw InvalidArgument(fmt::format("the objective '{}' is not supported; there are {}", name,
                                    fmt::join(names, ", ")));
}

std::vector<float> Model::intercepts() const {
  std::vector<float> margins = base_scores;
  for (float& margin : margins) {
    // The odds are rounded to a float, as XGBoost rounds them.
    if (objective.loss == layout::LOGISTIC)
      margin = static_cast<float>(
          -std::log(double{1 / std::clamp(margin, kLeastChance, 1 - kLeastChance) - 1}));
    if (objective.loss == layout::POISSON) margin = static_cast<float>(std::log(double{margin}));
  }
  return margins;
}

bool Model::has_one_base_score() const {
  return std::ranges::adjacent_find(base_scores, std::not_equal_to()) == base_scores.end();
}

void Model::fold_base_scores() {
  if (has_one_base_score()) return;
  for (Tree& tree : trees) {
    const float score = std::exchange(base_scores[tree.output], 0.0F);
    if (score == 0) continue;
    for (TreeNode& node : tree.nodes) {
      if (node.left == 0) node.weight = node.value += score;
    }
  }
}

Model Model::slice(std::size_t first, std::size_t end) const {
  if (first > end || end > rounds())
    throw InvalidArgument(
        fmt::format("rounds {} to {} are not among the model's {}", first, end, rounds()));
  Model part = *this;
  part.trees.assign(trees.begin() + round_starts[first], trees.begin() + round_starts[end]);
  part.round_starts.assign(round_starts.begin() + first, round_starts.begin() + end + 1);
  for (std::size_t& start : part.round_starts) start -= round_starts[first];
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
