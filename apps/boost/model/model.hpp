#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "objectives/objective.hpp"
#include "objectives/settings.hpp"

namespace stoker::boost {

inline constexpr std::size_t kMostClasses = 10'000;
/// XGBoost's limit: a float holds every whole number below it.
inline constexpr std::uint32_t kCategoryCodes = 1U << 24;
/// From 3.2 on, XGBoost keeps a logistic base score this far from 0 and from 1.
inline constexpr float kLeastChance = 1e-6F;

struct TreeNode {
  std::uint32_t left = 0;  ///< 0 in a leaf; the right child is the next node
  std::uint32_t feature = 0;
  float value = 0;  ///< a leaf's, or the threshold below which rows go left
  float weight = 0, gain = 0, cover = 0;
  bool missing_left = false;
  bool is_categorical = false;
  std::vector<std::uint32_t> categories{};  ///< those that go right, in rising order

  bool operator==(const TreeNode&) const = default;
};

/// Children come after their parents.
struct Tree {
  std::uint32_t output = 0;
  std::vector<TreeNode> nodes;

  void shift_leaves(float amount);
  void scale_leaves(float factor);
  bool operator==(const Tree&) const = default;
};

struct Feature {
  std::string name{};                     ///< either all have one or none
  std::string type{};                     ///< XGBoost's, likewise
  std::vector<std::string> categories{};  ///< by their codes, if they have names
  bool has_integer_names = false;
  /// XGBoost 3.1 to 3.3 join a pandas column's names as UTF-8, but cut them apart by their counts
  /// of characters. Unless all are ASCII, `categories` may then be pieces of names, and not UTF-8.
  bool may_have_cut_names = false;

  [[nodiscard]] bool is_categorical() const { return type == "c"; }
};

/// Where things were in the training file.
struct FileColumns {
  std::size_t width = 0;
  std::size_t target = 0;
  std::string target_name{};
  std::vector<std::size_t> features{};
  /// The places and names of the further targets, or of a time's upper bound.
  std::vector<std::pair<std::size_t, std::string>> more_targets{};
};

struct Classes {
  std::vector<std::string> names{};  ///< empty if labels are used as they are
  bool are_numbers = false;
};

struct Model {
  Objective objective = objective_named("reg:squarederror");
  ObjectiveSettings objective_settings{};
  std::vector<float> base_scores{};  ///< one for each output, on the scale that XGBoost stores
  /// What `fold_base_scores` has moved into the first trees, or empty. Predictions do not read it.
  std::vector<float> folded_scores{};
  std::vector<Feature> features{};
  Classes classes{};
  std::optional<FileColumns> columns{};
  std::vector<Tree> trees{};
  std::vector<std::size_t> round_starts{0};  ///< and the end of the last
  std::map<std::string, std::string> attributes{};
  float scale_pos_weight = 1;
  float max_delta_step = 0;
  /// What `lambdarank_unbiased` has learnt of each position in a query: its bias for the better row
  /// of a pair, and for the worse. Only further training needs them.
  std::vector<std::array<float, 2>> position_biases{};

  [[nodiscard]] std::size_t outputs() const { return base_scores.size(); }
  [[nodiscard]] std::size_t rounds() const { return round_starts.size() - 1; }
  /// The base scores as margins.
  [[nodiscard]] std::vector<float> intercepts() const;
  [[nodiscard]] bool has_one_base_score() const;
  /// Adds the classes' base scores, if they differ, to the leaves of their first trees. XGBoost
  /// before 3.1 has only one for all. Each margin keeps its bits, as that sum is the first to be
  /// made anyway.
  void fold_base_scores();
  /// Takes them out again, which may round those leaves.
  void unfold_base_scores();
  /// The model of the rounds in [first, end), or of every `step`th of them.
  [[nodiscard]] Model slice(std::size_t first, std::size_t end, std::size_t step = 1) const;
  /// For each feature. The kinds are XGBoost's: weight, gain, cover, total_gain and total_cover.
  [[nodiscard]] std::vector<double> importance(std::string_view kind) const;
};

}  // namespace stoker::boost
