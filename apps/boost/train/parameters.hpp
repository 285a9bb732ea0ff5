#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "metrics/metric.hpp"
#include "model/model.hpp"

namespace stoker::boost {

using Assignments = std::vector<std::pair<std::string, std::string>>;

struct DropoutParameters {
  [[nodiscard]] bool drops() const { return rate > 0 || at_least_one; }

  float rate = 0, skip = 0;
  bool at_least_one = false, by_weight = false, as_a_forest = false;
};

/// What `updater` lists. Both of XGBoost's names for growth by histograms are `grow`.
enum class TreeStep { grow, refresh, prune };

/// XGBoost's names, defaults and meanings.
struct Parameters {
  /// The later of two assignments wins, but those of eval_metric add up.
  explicit Parameters(const Assignments& assignments);

  /// For each feature: -1, 0 or 1.
  [[nodiscard]] std::vector<int> monotone_for(const std::vector<Feature>& features) const;
  /// The groups of features that may meet on a way down a tree. With none, all may.
  [[nodiscard]] std::vector<std::set<std::size_t>> interacting_for(
      const std::vector<Feature>& features) const;
  /// The parameters of a tree's growth, by their first names.
  [[nodiscard]] Assignments growth() const;
  /// Equal for parameters that give the same trees.
  [[nodiscard]] std::string fingerprint() const;

  std::optional<Objective> objective;
  ObjectiveSettings objective_settings;
  float eta = 0.3F, lambda = 1, alpha = 0, gamma = 0, min_child_weight = 1, scale_pos_weight = 1;
  float subsample = 1, colsample_bytree = 1, colsample_bylevel = 1, colsample_bynode = 1;
  std::optional<float> max_delta_step;
  std::vector<float> base_score, feature_weights;
  DropoutParameters dropout;
  std::uint32_t max_depth = 6, max_leaves = 0, max_bin = 256, num_class = 0, num_target = 1;
  std::optional<std::uint32_t>
      max_cat_to_onehot;  ///< without it, the counts of the categories decide
  std::uint32_t max_cat_threshold = 64, parallel_trees = 1;
  bool by_gain = false, samples_by_gradients = false;
  bool updates = false;  ///< the trees of the model to go on from, in place of adding some
  bool refreshes_leaves = true;
  std::vector<TreeStep> steps;
  std::int64_t seed = 0;
  std::string monotone_constraints, interaction_constraints;
  std::vector<Metric> metrics;
  bool has_default_metric = true;
  std::string device;  ///< empty for Stoker's own choice
  std::size_t threads = 0;
  std::uint32_t verbosity = 1;
  /// Not a user's to give. The task goes on from a checkpoint of version 1 or 2, and so trains as
  /// those did.
  bool is_old_checkpoint = false;
  /// The caller's to apply.
  std::optional<std::uint32_t> rounds, early_stopping_rounds;
};

}  // namespace stoker::boost
