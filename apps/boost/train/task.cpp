#include "train/task.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "train/checkpoint.hpp"

namespace stoker::boost {
namespace {

std::size_t outputs_for(const Parameters& parameters, const Table& training, const Model& model) {
  const Objective& objective = model.objective;
  if (objective.has_levels()) return model.objective_settings.numbers(objective.settings).size();
  if (objective.takes_several_targets() && training.label_columns > kMostClasses)
    throw InvalidArgument(fmt::format("there may be at most {} targets", kMostClasses));
  if (!objective.is_multi_class())
    return objective.takes_several_targets() ? training.label_columns : 1;
  std::size_t classes = model.base_scores.empty() ? model.classes.names.size() : model.outputs();
  if (classes == 0) classes = parameters.num_class;
  if (classes < 2)
    throw InvalidArgument(fmt::format("{} needs a num_class of 2 or more", objective.name));
  return classes;
}

void take_base_scores(const std::vector<float>& given, Model& model) {
  if (given.size() != 1 && given.size() != model.outputs())
    throw InvalidArgument(
        fmt::format("base_score has {} numbers for {} outputs", given.size(), model.outputs()));
  for (std::size_t output = 0; output < model.outputs(); ++output) {
    const float score = model.base_scores[output] = given[output % given.size()];
    if (model.objective.link == layout::LOGIT && (score <= 0 || score >= 1))
      throw InvalidArgument("base_score must be between 0 and 1 for a logistic objective");
    if (model.objective.link == layout::LOG && score <= 0)
      throw InvalidArgument(fmt::format("base_score must be above 0 for {}", model.objective.name));
  }
}

}  // namespace

void check_process(const Task& task) {
  const Parameters& parameters = task.parameters;
  const std::vector<TreeStep>& steps = parameters.steps;
  const auto require = [](bool holds, const char* complaint) {
    if (!holds) throw InvalidArgument(complaint);
  };
  const auto count = [&](TreeStep step) { return std::ranges::count(steps, step); };
  if (!parameters.updates) {
    // Growth makes no split that pruning would take back, so `prune` after it changes nothing.
    return require(
        steps.empty() ||
            (steps[0] == TreeStep::grow && count(TreeStep::prune) + 1 == std::ssize(steps)),
        "without process_type=update, updater must grow trees, and only prune may follow");
  }
  require(!steps.empty() && count(TreeStep::grow) == 0,
          "process_type=update needs an updater of refresh, prune or both");
  require(!(task.original ? *task.original : task.start).trees.empty(),
          "process_type=update needs a model with trees to go on from");
  require(!parameters.dropout.drops(), "process_type=update takes no dropout");
  require(!task.keeps_checkpoints && !task.checkpoint, "process_type=update takes no checkpoint");
  const std::vector<int> signs = parameters.monotone_for(task.start.features);
  require(count(TreeStep::refresh) == 0 || std::ranges::count(signs, 0) == std::ssize(signs),
          "updater=refresh cannot keep monotone_constraints");
}

Objective objective_for(const Parameters& parameters, const Model& start) {
  if (parameters.objective) return *parameters.objective;
  if (!start.base_scores.empty()) return start.objective;
  if (start.classes.names.size() > 2 || parameters.num_class > 1)
    return objective_named("multi:softprob");
  return start.classes.names.empty() ? start.objective : objective_named("binary:logistic");
}

std::vector<Metric> metrics_for(const Parameters& parameters, const Model& start) {
  if (!parameters.metrics.empty() || !parameters.has_default_metric) return parameters.metrics;
  ObjectiveSettings settings = start.objective_settings;
  for (const auto& [name, text] : parameters.objective_settings.given()) settings.set(name, text);
  return {Metric::usual_for(objective_for(parameters, start), settings)};
}

bool settle_objective(const Task& task, const Table& training, Model& model) {
  const Parameters& parameters = task.parameters;
  const bool is_new = model.base_scores.empty();
  Objective objective = objective_for(parameters, model);
  if (is_new && task.has_own_objective && !parameters.objective && objective.is_multi_class())
    objective = objective_named("multi:softmax");
  if (!is_new && !objective.can_go_on_from(objective_named(model.objective.name)))
    throw InvalidArgument(
        fmt::format("a model for {} cannot go on with {}", model.objective.name, objective.name));
  objective = objective_named(objective.name);
  model.objective = parameters.is_old_checkpoint ? objective.as_in_old_checkpoints() : objective;
  for (const auto& [name, text] : parameters.objective_settings.given())
    model.objective_settings.set(name, text);

  const std::size_t outputs = outputs_for(parameters, training, model);
  if (!is_new && outputs != model.outputs())
    throw InvalidArgument(
        fmt::format("a model with {} outputs cannot go on with {}", model.outputs(), outputs));
  if (parameters.num_class > 1 && (parameters.num_class != outputs || !objective.is_multi_class()))
    throw InvalidArgument(fmt::format(
        "num_class is {}, but {} has {} here", parameters.num_class, objective.name,
        objective.is_multi_class() ? fmt::format("{} classes", outputs) : "no classes"));
  const std::size_t targets = objective.is_multi_class() ? 1 : outputs;
  if (parameters.num_target > 1 && parameters.num_target != targets)
    throw InvalidArgument(fmt::format("num_target is {}, but {} has {} with these labels",
                                      parameters.num_target, objective.name, targets));
  model.base_scores.resize(outputs);
  require_label_columns(training, model);
  const bool is_old_poisson = model.objective.is_superseded && objective.link == layout::LOG;
  model.max_delta_step = parameters.max_delta_step.value_or(is_old_poisson ? 0.7F : 0);
  model.scale_pos_weight = objective.scales_positives ? parameters.scale_pos_weight : 1;
  for (const char* stale : {"best_iteration", "best_score"}) model.attributes.erase(stale);
  unmark_as_checkpoint(model);

  if (!is_new) return false;
  if (parameters.base_score.empty() && !task.has_own_objective) return true;
  take_base_scores(parameters.base_score.empty() ? std::vector{0.5F} : parameters.base_score,
                   model);
  return false;
}

void require_label_columns(const Table& table, const Model& model) {
  const Objective& objective = model.objective;
  if (objective.labels == Labels::interval && table.label_columns != 2)
    throw InvalidArgument(
        fmt::format("{} needs label_lower_bound and label_upper_bound", objective.name));
  const std::size_t wanted = objective.takes_several_targets() ? model.outputs() : 1;
  if (objective.labels != Labels::interval && table.label_columns != wanted)
    throw InvalidArgument(fmt::format("the labels have {} columns, but this model for {} takes {}",
                                      table.label_columns, objective.name, wanted));
}

}  // namespace stoker::boost
