#include "train/trainer.hpp"

#include <fmt/core.h>

#include "scramble.hpp"

namespace stoker::boost {
namespace {

/// Leaves the base scores to be fitted, but for their number.
void settle_objective(const Parameters& parameters, Model& model) {
  const bool is_new = model.base_scores.empty();
  const Objective objective = objective_for(parameters, model);
  if (!is_new && objective.loss != model.objective.loss)
    throw InvalidArgument(
        fmt::format("a model for {} cannot go on with {}", model.objective.name, objective.name));
  std::size_t classes = is_new ? model.classes.names.size() : model.outputs();
  if (classes == 0) classes = parameters.num_class;
  if (objective.is_multi_class() && classes < 2)
    throw InvalidArgument(fmt::format("{} needs a num_class of 2 or more", objective.name));
  const std::size_t outputs = objective.is_multi_class() ? classes : 1;
  if (parameters.num_class > 1 && parameters.num_class != outputs)
    throw InvalidArgument(
        fmt::format("num_class is {}, but {} has {} here", parameters.num_class, objective.name,
                    outputs == 1 ? "one output" : fmt::format("{} classes", outputs)));
  model.objective = objective;
  model.base_scores.resize(outputs);
  model.max_delta_step =
      parameters.max_delta_step.value_or(objective.loss == layout::POISSON ? 0.7F : 0);
  const bool scales = objective.loss == layout::LOGISTIC || objective.loss == layout::SQUARED_ERROR;
  model.scale_pos_weight = scales ? parameters.scale_pos_weight : 1;
  for (const char* stale : {"best_iteration", "best_score"}) model.attributes.erase(stale);
  unmark_as_checkpoint(model);
}

void take_base_scores(const std::vector<float>& given, Model& model) {
  if (given.size() != 1 && given.size() != model.outputs())
    throw InvalidArgument(
        fmt::format("base_score has {} numbers for {} outputs", given.size(), model.outputs()));
  if (model.objective.loss == layout::LOGISTIC && (given[0] <= 0 || given[0] >= 1))
    throw InvalidArgument("base_score must be between 0 and 1 for a logistic objective");
  if (model.objective.loss == layout::POISSON && given[0] <= 0)
    throw InvalidArgument("base_score must be above 0 for count:poisson");
  for (std::size_t output = 0; output < model.outputs(); ++output)
    model.base_scores[output] = given[output % given.size()];
}

/// Stored checkpoints hold this text, so it must not change.
std::string summary_of(const Parameters& parameters, const Model& model, const Weights& weights,
                       const Bins& bins) {
  std::uint64_t hash = 0;
  for (const float edge : bins.edges) hash = scramble(hash + key_of(edge));
  for (const float score : model.base_scores) hash = scramble(hash + key_of(score));
  return fmt::format("{} {} {} {} {:x}", model.objective.name, parameters.fingerprint(),
                     model.rounds(), weights.total, hash);
}

std::string splits_of(const Bins& bins) {
  std::uint64_t hash = 0;
  for (const layout::Feature& feature : bins.features) {
    for (const std::uint32_t fact : {feature.source, feature.kind, narrow(feature.monotone + 1)})
      hash = scramble(hash + fact + 1);
  }
  return fmt::format("{:x}", hash);
}

}  // namespace

Objective objective_for(const Parameters& parameters, const Model& start) {
  if (parameters.objective) return *parameters.objective;
  if (!start.base_scores.empty()) return start.objective;
  if (start.classes.names.size() > 2 || parameters.num_class > 1)
    return objective_named("multi:softprob");
  return start.classes.names.empty() ? kObjectives[0] : objective_named("binary:logistic");
}

Trainer::Trainer(const Device& device, const Communicator& ranks, Task task, const Table& training,
                 const std::vector<const Table*>& sets)
    : engine_(device, ranks, task.parameters.threads),
      model_(std::move(task.start)),
      seed_(scramble(static_cast<std::uint64_t>(task.parameters.seed))),
      metrics_(task.parameters.metrics),
      first_round_(model_.rounds()),
      round_(first_round_),
      end_(round_ + task.rounds),
      patience_(task.early_stopping_rounds) {
  if (patience_ != 0 && sets.empty())
    throw InvalidArgument("early stopping needs an evaluation set");
  try {
    prepare(task, training, sets);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(fmt::format(
        "the data does not fit {}; spread it over more ranks or workers, or use device=cpu. {}",
        device.id(), error.what()));
  }
}

void Trainer::prepare(Task& task, const Table& training, const std::vector<const Table*>& sets) {
  const Parameters& parameters = task.parameters;
  const bool is_new = model_.base_scores.empty();
  settle_objective(parameters, model_);
  if (metrics_.empty()) metrics_.push_back(model_.objective.metric);
  for (const layout::uint metric : metrics_) require_fit(metric, model_.objective);

  const Weights weights(training, model_, model_.scale_pos_weight, engine_.ranks);
  weights.require_even(training, engine_.ranks);
  if (is_new && parameters.base_score.empty())
    model_.base_scores = fit_base_scores(training, model_, weights, engine_.ranks, engine_.threads);
  if (is_new && !parameters.base_score.empty()) take_base_scores(parameters.base_score, model_);
  bins_.emplace(engine_, training, model_.features, parameters);

  if (task.keeps_checkpoints || task.checkpoint) {
    origin_ = {summary_of(parameters, model_, weights, *bins_), splits_of(*bins_),
               digest_of(training, engine_.ranks, engine_.threads), ""};
    if (patience_ != 0) {
      const Digest set = digest_of(*sets.back(), engine_.ranks, engine_.threads);
      origin_->stopping = fmt::format("{} {} {:x} {:x} {:x}", patience_, kMetrics[metrics_.back()],
                                      set.values, set.labels, set.weights);
    }
  }
  if (task.checkpoint) {
    Progress progress = progress_in(*task.checkpoint, *origin_, model_, end_);
    if (!progress.is_of_known_data && progress.model.rounds() > round_) {
      load(parameters, training, weights);
      check_by_regrowing(progress.model);
    }
    model_ = std::move(progress.model);
    round_ = model_.rounds();
    best_ = progress.best;
  }

  // The grower comes last, as it takes a share of the memory that is left.
  rows_ = std::make_shared<Rows>(engine_, training, *bins_, model_);
  for (const Table* set : sets) {
    evaluators_.emplace_back(
        engine_, *set, model_,
        set == &training ? rows_ : std::make_shared<Rows>(engine_, *set, *bins_, model_), metrics_);
  }
  load(parameters, training, weights);
}

void Trainer::load(const Parameters& parameters, const Table& training, const Weights& weights) {
  if (!rows_) rows_ = std::make_shared<Rows>(engine_, training, *bins_, model_);
  gradients_.emplace(engine_, training, *rows_, model_, weights, parameters.subsample);
  outbox_.emplace(engine_, *bins_);
  grower_.emplace(engine_, *bins_, *rows_, parameters, model_, training.all_rows);
}

/// A checkpoint of version 1 has no digest of its data, but other data gives other trees.
void Trainer::check_by_regrowing(const Model& resumed) {
  add_round();
  collect_trees(0);
  if (!std::equal(model_.trees.begin(), model_.trees.end(), resumed.trees.begin()))
    refuse_checkpoint("this data gives other trees");
  tree_graphs_.clear();
  grower_.reset();
  gradients_.reset();
  rows_.reset();
}

bool Trainer::is_done() const {
  return round_ >= end_ || (best_ && round_ > best_->first + patience_);
}

std::vector<double> Trainer::add_round() {
  const Span span("round");
  for (std::size_t output = 0; output < model_.outputs(); ++output) {
    const std::uint64_t key = scramble(seed_ + 2 * (round_ * model_.outputs() + output) + 1);
    gradients_->start_tree(key);
    grower_->draw_features(scramble(key));
    add_tree(output);
    outbox_->put(grower_->tree(*gradients_));
    // A few trees in flight keep a GPU busy. On a CPU they would only take its cores by turns.
    if (engine_.shape.is_cpu) engine_.queue.finish();
    collect_trees(TreeOutbox::kMostGathered + 4);
  }
  std::vector<double> scores;
  for (const Evaluator& evaluator : evaluators_) {
    for (const layout::uint metric : metrics_) scores.push_back(evaluator.score(metric));
  }
  if (patience_ != 0 && !scores.empty()) note_score(scores.back());
  ++round_;
  return scores;
}

void Trainer::add_tree(std::size_t output) {
  const bool fits_medians = model_.objective.loss == layout::ABSOLUTE_ERROR;
  const auto submit = [&] {
    gradients_->find(output);
    grower_->grow(*gradients_);
    if (fits_medians) grower_->fit_medians(*gradients_, output);
    grower_->add_leaves(*rows_, output);
    for (const Evaluator& evaluator : evaluators_) {
      if (&evaluator.rows() != rows_.get()) grower_->add_leaves(evaluator.rows(), output);
    }
  };
  // A tree is some thirty short launches on a GPU. A graph of them repays its making in a few
  // trees.
  constexpr std::size_t kLeastRounds = 8;
  if (!grower_->is_blind() || fits_medians || engine_.shape.is_cpu ||
      end_ - first_round_ < kLeastRounds)
    return submit();
  const std::pair kind(output, gradients_->turn());
  if (!tree_graphs_.contains(kind)) tree_graphs_.emplace(kind, engine_.queue.capture(submit));
  engine_.queue.replay(tree_graphs_.at(kind));
}

void Trainer::note_score(double score) {
  if (!best_ || (metrics_.back() == layout::AUC ? score > best_->second : score < best_->second))
    best_.emplace(round_, score);
}

void Trainer::collect_trees(std::size_t leaving) {
  while (outbox_->size() > leaving) {
    const std::size_t output = model_.trees.size() - model_.round_starts.back();
    model_.trees.push_back({narrow(output), outbox_->take()});
    if (output + 1 == model_.outputs()) model_.round_starts.push_back(model_.trees.size());
    for (const TreeNode& node : model_.trees.back().nodes) {
      if (!std::isfinite(node.value) || !std::isfinite(node.gain) || !std::isfinite(node.cover))
        throw InvalidArgument(fmt::format(
            "training diverged in tree {}; lower eta, or raise lambda or set max_delta_step",
            model_.trees.size() - 1));
    }
  }
}

Model Trainer::model_so_far() {
  collect_trees(0);
  if (best_) {
    model_.attributes["best_iteration"] = std::to_string(best_->first);
    model_.attributes["best_score"] = fmt::format("{}", best_->second);
  }
  return model_;
}

Model Trainer::model() {
  Model model = model_so_far();
  // The trees of a model that training went on from stay as they are.
  if (first_round_ == 0) model.fold_base_scores();
  return model;
}

Model Trainer::checkpoint() {
  Model model = model_so_far();
  mark_as_checkpoint(model, origin_.value());
  return model;
}

}  // namespace stoker::boost
