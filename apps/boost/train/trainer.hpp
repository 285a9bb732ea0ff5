#pragma once

#include <deque>
#include <map>

#include "train/checkpoint.hpp"
#include "train/evaluator.hpp"
#include "train/grower.hpp"
#include "train/updater.hpp"

namespace stoker::boost {

/// One run of training. Every rank must make the same calls, and gets the same answers.
class Trainer {
 public:
  /// A set may be `&training`. The tables are not needed afterwards.
  Trainer(const Device& device, const Communicator& ranks, Task task, const Table& training,
          const std::vector<const Table*>& sets);

  [[nodiscard]] bool is_done() const;
  /// Gives each metric of each set. With no sets, it does not wait for the device.
  std::vector<double> add_round(const std::optional<GivenGradients>& given = {});
  /// The same without the metrics, and so without early stopping.
  void grow_round(const std::optional<GivenGradients>& given);
  void set_eta(float eta);

  /// Gives the set's number. Its margins follow the model from now on.
  std::size_t add_set(const Table& set, bool is_training);
  [[nodiscard]] std::vector<double> scores(std::size_t set) { return evaluators_.at(set).scores(); }
  /// Of this rank's rows of a set, or of the training data. A row's outputs are together.
  [[nodiscard]] std::vector<float> predictions(std::optional<std::size_t> set,
                                               bool as_margins) const;

  /// Whether some of this rank's binned rows wait in the host's memory, which is much slower.
  [[nodiscard]] bool streams() const;
  /// Whether its rounds update those of an earlier model, and grow no trees.
  [[nodiscard]] bool updates() const { return updater_.has_value(); }
  [[nodiscard]] std::size_t round() const { return round_; }
  [[nodiscard]] std::size_t outputs() const { return model_.outputs(); }
  [[nodiscard]] std::size_t last_round() const { return end_; }
  /// Counted from 0, if training may stop early.
  [[nodiscard]] std::optional<std::size_t> best_round() const {
    return best_ ? std::optional(best_->first) : std::nullopt;
  }
  [[nodiscard]] const std::vector<Metric>& metrics() const { return metrics_; }
  Model model();
  /// The model so far, which a task can resume from. This one must keep checkpoints.
  Model checkpoint();

 private:
  void prepare(Task& task, const Table& training, const std::vector<const Table*>& sets);
  [[nodiscard]] std::shared_ptr<const Rows> rows_of(const Table& table) const;
  void load(const Parameters& parameters, const Table& training, const Weights& weights);
  void check_by_regrowing(const Model& resumed);
  Model model_so_far();
  /// Takes the dropped trees out of the training margins.
  Dropout drop_trees();
  /// Puts them back, scaled down, and scales them in the other sets and in the model.
  void restore_trees(const Dropout& dropout);
  void start_round(const std::optional<GivenGradients>& given);
  void update_round(const std::optional<GivenGradients>& given);
  void add_tree(std::size_t output, bool may_replay);
  void note_score(double score);
  void collect_trees(std::size_t leaving);

  Engine engine_;
  std::optional<Updater> updater_;  ///< before the model, as it takes its trees out of that
  Model model_;
  std::uint64_t seed_;
  std::vector<Metric> metrics_;
  std::size_t first_round_, round_, end_, patience_, parallel_trees_;
  std::size_t training_rows_;
  bool folds_base_scores_;
  float eta_;
  DropoutParameters dropout_;
  std::vector<KeptTree> kept_;  ///< this run's trees, if some may be dropped
  std::optional<BestRound> best_;
  std::optional<Origin> origin_;
  std::optional<Bins> bins_;
  std::shared_ptr<const Rows> rows_;
  std::deque<Evaluator> evaluators_;
  std::optional<Gradients> gradients_;
  std::optional<Grower> grower_;
  std::map<std::pair<std::size_t, std::size_t>, Graph> tree_graphs_;  ///< by output and turn
  std::optional<TreeOutbox> outbox_;
};

}  // namespace stoker::boost
