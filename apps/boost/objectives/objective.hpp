#pragma once

#include <string_view>

#include "kernels/layout.hpp"

namespace stoker::boost {

/// What each label must be.
enum class Labels {
  number,
  chance,
  code,
  binary,
  not_negative,
  positive,
  above_minus_one,
  interval
};

/// How the best constant model is found.
enum class Start { zero, mean, mean_log, majority, quantiles, expectiles, class_shares, log_time };

/// What a round finds before its first tree.
enum class Preparation { none, softmax, scales, pairs, risk_sets };

/// To add one, write its `gradient` in a file of this folder, and give it a row in objective.cpp.
struct Objective {
  std::string_view name;
  std::string_view formula;  ///< its file's text; for `Preparation::pairs` that has `swap_worth`
  std::string_view metric;   ///< by default
  layout::uint link = layout::IDENTITY;
  Labels labels = Labels::number;
  Start start = Start::mean;
  Preparation preparation = Preparation::none;
  std::string_view group{};     ///< of its parameters, in a model's file
  std::string_view settings{};  ///< the names of those that its kernel gets, with commas between
  float fixed_setting = 0;      ///< what its kernel gets if it has none
  bool scales_positives = false;
  bool is_superseded = false;

  [[nodiscard]] bool is_multi_class() const { return link == layout::SOFTMAX; }
  [[nodiscard]] bool classifies() const { return is_multi_class() || name.starts_with("binary:"); }
  /// Whether it has an output for each level that `settings` names.
  [[nodiscard]] bool has_levels() const { return link == layout::SORTED || link == layout::GAPS; }
  [[nodiscard]] bool takes_several_targets() const;
  /// Whether a model of `other` has margins and predictions that mean the same.
  [[nodiscard]] bool can_go_on_from(const Objective& other) const;
  /// As it was when checkpoints had version 2 or less.
  [[nodiscard]] Objective as_in_old_checkpoints() const;
};

/// Throws for an unknown name, and gives the nearest.
Objective objective_named(std::string_view name);

/// Null if the label is one of that kind; else what it must be. A code is one of `classes`.
const char* label_complaint(float label, Labels kind, std::size_t classes);

}  // namespace stoker::boost
