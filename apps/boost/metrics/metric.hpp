#pragma once

#include <optional>
#include <string>

#include "objectives/objective.hpp"
#include "objectives/settings.hpp"

namespace stoker::boost {

/// To add one, write its `row_loss` or `query_score` in a file of this folder, and give it a row in
/// metric.cpp.
struct MetricKind {
  enum class Form {
    mean,
    root_of_mean,
    of_classes,
    roc_curve,
    precision_curve,
    of_queries,
    risk_sets
  };

  std::string_view name;
  std::string_view formula;  ///< its file's text
  Form form = Form::mean;
  Labels labels = Labels::number;
  bool is_better_higher = false;
  std::string_view settings{};  ///< the names of those that its kernel gets, with commas between
  bool takes_argument = false;  ///< after an @, in their place
};

struct Metric {
  /// Such as `rmse`, `error@0.7` or `ndcg@5-`. Throws for an unknown one, and gives the nearest.
  explicit Metric(std::string_view its_name);
  static Metric usual_for(const Objective& objective, const ObjectiveSettings& settings);

  /// Throws if it means nothing for the objective.
  void require_fit(const Objective& objective) const;
  [[nodiscard]] std::vector<float> kernel_settings(const ObjectiveSettings& settings) const;

  std::string name;
  MetricKind kind;
  std::optional<float> argument;
  bool counts_hopeless_as_zero =
      false;  ///< for queries with nothing relevant, which else count as 1
};

}  // namespace stoker::boost
