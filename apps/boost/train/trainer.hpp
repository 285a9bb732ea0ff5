#pragma once

#include <map>

#include "train/checkpoint.hpp"
#include "train/evaluator.hpp"
#include "train/grower.hpp"

namespace stoker::boost {

struct Task {
  Parameters parameters;
  /// The model to go on from, or one with nothing but its features, classes and columns.
  Model start;
  std::size_t rounds = 0;                 ///< to add
  std::size_t early_stopping_rounds = 0;  ///< by the last metric of the last set
  std::optional<Model> checkpoint{};      ///< of this same task
  bool keeps_checkpoints = false;         ///< which costs a pass over the data
};

/// One run of training. Every rank must make the same calls, and gets the same answers.
class Trainer {
 public:
  /// A set may be `&training`. The tables are not needed afterwards.
  Trainer(const Device& device, const Communicator& ranks, Task task, const Table& training,
          const std::vector<const Table*>& sets);

  [[nodiscard]] bool is_done() const;
  /// Gives each metric of each set. With no sets, it does not wait for the device.
  std::vector<double> add_round();

  [[nodiscard]] std::size_t round() const { return round_; }
  [[nodiscard]] std::size_t last_round() const { return end_; }
  /// Counted from 0, if training may stop early.
  [[nodiscard]] std::optional<std::size_t> best_round() const {
    return best_ ? std::optional(best_->first) : std::nullopt;
  }
  [[nodiscard]] const std::vector<layout::uint>& metrics() const { return metrics_; }
  Model model();
  /// The model so far, which a task can resume from. This one must keep checkpoints.
  Model checkpoint();

 private:
  void prepare(Task& task, const Table& training, const std::vector<const Table*>& sets);
  void load(const Parameters& parameters, const Table& training, const Weights& weights);
  void check_by_regrowing(const Model& resumed);
  Model model_so_far();
  void add_tree(std::size_t output);
  void note_score(double score);
  void collect_trees(std::size_t leaving);

  Engine engine_;
  Model model_;
  std::uint64_t seed_;
  std::vector<layout::uint> metrics_;
  std::size_t first_round_, round_, end_, patience_;
  std::optional<BestRound> best_;
  std::optional<Origin> origin_;
  std::optional<Bins> bins_;
  std::shared_ptr<const Rows> rows_;
  std::vector<Evaluator> evaluators_;
  std::optional<Gradients> gradients_;
  std::optional<Grower> grower_;
  std::map<std::pair<std::size_t, std::size_t>, Graph> tree_graphs_;  ///< by output and turn
  std::optional<TreeOutbox> outbox_;
};

/// The parameters', or else the one of the model to go on from, or else one that fits its classes.
Objective objective_for(const Parameters& parameters, const Model& start);

}  // namespace stoker::boost
