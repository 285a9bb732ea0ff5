#pragma once

#include "data/table.hpp"
#include "train/parameters.hpp"

namespace stoker::boost {

struct Task {
  Parameters parameters;
  /// The model to go on from, or one with nothing but its features, classes and columns.
  Model start;
  std::size_t rounds = 0;                 ///< to add
  std::size_t early_stopping_rounds = 0;  ///< by the last metric of the last set
  std::optional<Model> checkpoint{};      ///< of this same task
  bool keeps_checkpoints = false;         ///< which costs a pass over the data
  bool has_own_objective = false;         ///< for which no base score can be fitted
  /// Only for an update that has begun: the model that it began with. `start` then has the rounds
  /// that are done.
  std::optional<Model> original{};
};

/// Throws unless `updater` and the rest of the task fit its `process_type`.
void check_process(const Task& task);

/// The parameters', or else the one of the model to go on from, or else one that fits its classes.
Objective objective_for(const Parameters& parameters, const Model& start);

/// The parameters', or else the objective's own, unless they turn that off.
std::vector<Metric> metrics_for(const Parameters& parameters, const Model& start);

/// Gives `model`, which is the task's start, its objective with all that belongs to it. A new model
/// gets its base scores too, and true comes back if those are still to be fitted.
bool settle_objective(const Task& task, const Table& training, Model& model);

/// Throws unless the table has as many columns of labels as the model needs.
void require_label_columns(const Table& table, const Model& model);

}  // namespace stoker::boost
