#include "train/trainer.hpp"

#include <fmt/format.h>

#include "scramble.hpp"
#include "train/base_scores.hpp"

namespace stoker::boost {
namespace {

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

/// A GPU surveys sparse rows far faster than the host, and they go there anyway to be binned.
std::optional<Table> upload_if_sparse(const Engine& engine, const Table& table) {
  if (engine.shape.is_cpu || !table.is_sparse()) return std::nullopt;
  std::size_t bytes = 0;
  for (const Part& part : table.parts) bytes += 8 * (part.matrix.entries() + part.matrix.rows);
  const Device& device = engine.queue.device();
  if (bytes > std::min(device.pool().available_bytes() / 8, device.info().max_allocation_bytes))
    return std::nullopt;
  return table.uploaded(engine.queue);
}

std::optional<Updater> updater_for(const Engine& engine, Task& task) {
  check_process(task);
  if (!task.parameters.updates) return std::nullopt;
  return Updater(engine, task);
}

void require_finite(const Tree& tree, std::size_t place) {
  for (const TreeNode& node : tree.nodes) {
    if (!std::isfinite(node.value) || !std::isfinite(node.gain) || !std::isfinite(node.cover))
      throw InvalidArgument(fmt::format(
          "training diverged in tree {}; lower eta, or raise lambda or set max_delta_step", place));
  }
}

}  // namespace

Trainer::Trainer(const Device& device, const Communicator& ranks, Task task, const Table& training,
                 const std::vector<const Table*>& sets)
    : engine_(device, ranks, task.parameters.threads),
      updater_(updater_for(engine_, task)),
      model_(std::move(task.start)),
      seed_(scramble(static_cast<std::uint64_t>(task.parameters.seed))),
      first_round_(model_.rounds()),
      round_(first_round_),
      end_(round_ + task.rounds),
      patience_(task.early_stopping_rounds),
      parallel_trees_(task.parameters.parallel_trees),
      training_rows_(training.rows),
      // The trees of a model that training goes on from stay as they are, and base margins must not
      // meet base scores in the leaves.
      folds_base_scores_(first_round_ == 0 && !training.has_base_margins &&
                         (!updater_ || updater_->was_folded())),
      eta_(task.parameters.eta),
      dropout_(task.parameters.dropout) {
  if (dropout_.drops() && (task.keeps_checkpoints || task.checkpoint))
    throw InvalidArgument("a checkpoint cannot keep the state of dropout");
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
  Parameters& parameters = task.parameters;
  parameters.is_old_checkpoint = task.checkpoint && is_old(*task.checkpoint);
  if (parameters.is_old_checkpoint && !parameters.max_cat_to_onehot)
    parameters.max_cat_to_onehot = 4;
  const bool fits_base_scores = settle_objective(task, training, model_);
  program_of(engine_.queue.device(), Unit::gradients, gradient_formula(model_.objective));
  metrics_ = metrics_for(parameters, model_);
  if (patience_ != 0 && metrics_.empty()) throw InvalidArgument("early stopping needs a metric");
  for (const Metric& metric : metrics_) metric.require_fit(model_.objective);

  // Several targets share the weights, so the kernel scales each one's positive rows.
  const Weights weights(training, model_, training.label_columns == 1 ? model_.scale_pos_weight : 1,
                        engine_);
  weights.require_even(training, engine_.ranks);
  if (fits_base_scores)
    model_.base_scores = fit_base_scores(training, model_, weights, engine_.ranks, engine_.threads);
  std::optional<Table> uploaded = upload_if_sparse(engine_, training);
  bins_.emplace(engine_, uploaded ? *uploaded : training, model_.features, parameters);

  if (task.keeps_checkpoints || task.checkpoint) {
    origin_ = {summary_of(parameters, model_, weights, *bins_),
               splits_of(*bins_),
               digest_of(engine_, training),
               "",
               model_.outputs() * parallel_trees_,
               parameters.is_old_checkpoint};
    if (patience_ != 0) {
      const Digest set = digest_of(engine_, *sets.back());
      origin_->stopping = fmt::format("{} {} {:x} {:x} {:x}", patience_, metrics_.back().name,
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
  rows_ = rows_of(uploaded ? *uploaded : training);
  uploaded.reset();
  if (updater_) updater_->follow(training, rows_);
  for (const Table* set : sets) add_set(*set, set == &training);
  load(parameters, training, weights);
}

std::shared_ptr<const Rows> Trainer::rows_of(const Table& table) const {
  // Each training row is still to get its gradients, its weight and its places in the lists, and
  // what its objective prepares for a round.
  const Preparation preparation = model_.objective.preparation;
  const bool sorts = preparation == Preparation::pairs || preparation == Preparation::risk_sets;
  const std::size_t bytes_a_row = sorts ? 96 : model_.outputs() > 1 ? 28 : 20;
  std::size_t promised = grower_ ? 0 : training_rows_ * bytes_a_row;
  // A set is read only once for each tree, so it leaves half of the memory to what comes after it.
  if (rows_) promised += engine_.queue.device().pool().available_bytes() / 2;
  return std::make_shared<Rows>(engine_, table, *bins_, model_, promised);
}

bool Trainer::streams() const {
  return rows_->are_streamed() ||
         std::ranges::any_of(evaluators_, [](const auto& it) { return it.rows().are_streamed(); });
}

std::size_t Trainer::add_set(const Table& set, bool is_training) {
  require_label_columns(set, model_);
  if (outbox_) collect_trees(0);
  const std::shared_ptr<const Rows> rows = is_training ? rows_ : rows_of(set);
  if (updater_ && !is_training) updater_->follow(set, rows);
  evaluators_.emplace_back(engine_, set, model_, rows, metrics_);
  tree_graphs_.clear();
  return evaluators_.size() - 1;
}

std::vector<float> Trainer::predictions(std::optional<std::size_t> set, bool as_margins) const {
  const Queue& queue = engine_.queue;
  const Rows& rows = set ? evaluators_.at(*set).rows() : *rows_;
  const std::vector<float> by_output = rows.download_margins(queue);
  std::vector<float> by_row(by_output.size());
  for (std::size_t output = 0; output < rows.outputs; ++output) {
    for (std::size_t row = 0; row < rows.count; ++row)
      by_row[row * rows.outputs + output] = by_output[output * rows.count + row];
  }
  if (as_margins || model_.objective.link == layout::IDENTITY) return by_row;
  for (const Shard& shard : rows.shards) {
    const auto own = std::span(by_row).subspan(shard.first * rows.outputs, shard.margins.size());
    const Buffer<float> values = queue.upload(own);
    queue.launch(engine_.kernel(Unit::predict, "transform"), {shard.count}, values,
                 narrow(rows.outputs), model_.objective.link);
    queue.download(values, own);
  }
  return by_row;
}

void Trainer::set_eta(float eta) {
  eta_ = eta;
  tree_graphs_.clear();
}

void Trainer::load(const Parameters& parameters, const Table& training, const Weights& weights) {
  if (!rows_) rows_ = rows_of(training);
  gradients_.emplace(engine_, training, *rows_, model_, weights, parameters);
  outbox_.emplace(engine_, *bins_);
  if (!updater_) grower_.emplace(engine_, *bins_, *rows_, parameters, model_, training.all_rows);
}

/// A checkpoint of version 1 has no digest of its data, but other data gives other trees.
void Trainer::check_by_regrowing(const Model& resumed) {
  grow_round({});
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

std::vector<double> Trainer::add_round(const std::optional<GivenGradients>& given) {
  grow_round(given);
  std::vector<double> scores;
  for (Evaluator& evaluator : evaluators_) {
    const std::vector<double> own = evaluator.scores();
    scores.insert(scores.end(), own.begin(), own.end());
  }
  if (patience_ != 0) note_score(scores.back());
  return scores;
}

void Trainer::grow_round(const std::optional<GivenGradients>& given) {
  const Span span("round");
  if (given && dropout_.drops())
    throw InvalidArgument("dropout with an own objective is not supported");
  if (updater_) return update_round(given);
  const Dropout dropout = drop_trees();
  start_round(given);
  const std::size_t trees = model_.outputs() * parallel_trees_;
  for (std::size_t tree = 0; tree < trees; ++tree) {
    const std::uint64_t key = scramble(seed_ + 2 * (round_ * trees + tree) + 1);
    gradients_->start_tree(key);
    grower_->draw_features(scramble(key));
    add_tree(tree / parallel_trees_, !given && !dropout_.drops());
    if (dropout_.drops())
      kept_.emplace_back(grower_->keep(tree / parallel_trees_)).weight = dropout.new_factor;
    outbox_->put(grower_->tree(*gradients_));
    // A few trees in flight keep a GPU busy. On a CPU they would only take its cores by turns.
    if (engine_.shape.is_cpu) engine_.queue.finish();
    collect_trees(TreeOutbox::kMostGathered + 4);
  }
  restore_trees(dropout);
  ++round_;
}

void Trainer::start_round(const std::optional<GivenGradients>& given) {
  given ? gradients_->start_round(*given) : gradients_->start_round(scramble(seed_ + 2 * round_));
}

void Trainer::update_round(const std::optional<GivenGradients>& given) {
  const std::span<const Tree> trees = updater_->trees_of(round_);
  start_round(given);
  std::vector<Tree> updated;
  for (const Tree& tree : trees) {
    const auto side_by_side = std::ranges::count(trees, tree.output, &Tree::output);
    updated.push_back(updater_->update(tree, *gradients_, eta_ / static_cast<float>(side_by_side)));
    require_finite(updated.back(), model_.trees.size() + updated.size() - 1);
  }
  std::ranges::move(updated, std::back_inserter(model_.trees));
  model_.round_starts.push_back(model_.trees.size());
  ++round_;
}

Dropout Trainer::drop_trees() {
  Dropout dropout(dropout_, kept_, eta_, scramble(~seed_ + round_));
  for (const std::size_t at : dropout.dropped)
    grower_->add_leaves(*rows_, kept_[at], -kept_[at].scale);
  grower_->set_shrinkage(eta_ / static_cast<float>(parallel_trees_) * dropout.new_factor);
  return dropout;
}

void Trainer::restore_trees(const Dropout& dropout) {
  if (dropout.dropped.empty()) return;
  collect_trees(0);
  const std::size_t first = model_.round_starts[first_round_];
  for (const std::size_t at : dropout.dropped) {
    KeptTree& tree = kept_[at];
    const float before = std::exchange(tree.scale, tree.scale * dropout.old_factor);
    tree.weight *= dropout.old_factor;
    model_.trees[first + at].scale_leaves(dropout.old_factor);
    grower_->add_leaves(*rows_, tree, tree.scale);
    for (const Evaluator& evaluator : evaluators_) {
      if (&evaluator.rows() != rows_.get())
        grower_->add_leaves(evaluator.rows(), tree, tree.scale - before);
    }
  }
}

void Trainer::add_tree(std::size_t output, bool may_replay) {
  const bool fits_medians =
      model_.objective.is_superseded && model_.objective.link == layout::IDENTITY;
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
  if (!may_replay || !grower_->is_blind() || fits_medians || engine_.shape.is_cpu ||
      end_ - first_round_ < kLeastRounds)
    return submit();
  const std::pair kind(output, gradients_->turn());
  if (!tree_graphs_.contains(kind)) tree_graphs_.emplace(kind, engine_.queue.capture(submit));
  engine_.queue.replay(tree_graphs_.at(kind));
}

void Trainer::note_score(double score) {
  if (!best_ ||
      (metrics_.back().kind.is_better_higher ? score > best_->second : score < best_->second))
    best_.emplace(round_ - 1, score);
}

void Trainer::collect_trees(std::size_t leaving) {
  while (outbox_->size() > leaving) {
    const std::size_t in_round = model_.trees.size() - model_.round_starts.back();
    model_.trees.push_back({narrow(in_round / parallel_trees_), outbox_->take()});
    grower_->learn_from(model_.trees.back());
    if (in_round + 1 == model_.outputs() * parallel_trees_)
      model_.round_starts.push_back(model_.trees.size());
    require_finite(model_.trees.back(), model_.trees.size() - 1);
  }
}

Model Trainer::model_so_far() {
  collect_trees(0);
  if (const Queries* queries = gradients_->queries()) model_.position_biases = queries->biases();
  if (best_) {
    model_.attributes["best_iteration"] = std::to_string(best_->first);
    model_.attributes["best_score"] = fmt::format("{}", best_->second);
  }
  return model_;
}

Model Trainer::model() {
  Model model = model_so_far();
  if (folds_base_scores_ && !model.trees.empty()) model.fold_base_scores();
  return model;
}

Model Trainer::checkpoint() {
  Model model = model_so_far();
  mark_as_checkpoint(model, origin_.value());
  return model;
}

}  // namespace stoker::boost
