#pragma once

#include "train/allowed_features.hpp"
#include "train/column_copies.hpp"
#include "train/dropout.hpp"
#include "train/gradients.hpp"
#include "train/histogrammer.hpp"
#include "train/tree_outbox.hpp"

namespace stoker::boost {

/// Grows one tree after another. Every rank must make the same calls.
class Grower {
 public:
  Grower(const Engine& engine, const Bins& bins, const Rows& rows, const Parameters& parameters,
         const Model& model, std::uint64_t all_rows);

  /// Whether `grow` gives the queue the same work for every tree, and never looks at a result.
  [[nodiscard]] bool is_blind() const;
  /// For the next tree, whether `grow` makes it or the replay of a capture of `grow`.
  void draw_features(std::uint64_t key) const;
  /// Call before each round, with what a leaf's weight is multiplied by. A capture keeps the one
  /// that it was made with.
  void set_shrinkage(float factor) { settings_.eta = factor; }
  void grow(const Gradients& gradients);
  /// Makes each leaf the median of its residuals.
  void fit_medians(const Gradients& gradients, std::size_t output) const;
  void add_leaves(const Rows& rows, std::size_t output) const;
  /// Adds `factor` times the leaves of an earlier tree.
  void add_leaves(const Rows& rows, const KeptTree& tree, float factor) const;
  /// A copy of the last tree, for that.
  [[nodiscard]] KeptTree keep(std::size_t output) const;
  /// Of each finished tree, sooner or later.
  void learn_from(const Tree& tree) { copies_->learn_from(tree); }
  /// The tree that was grown last.
  [[nodiscard]] RawTrees<View> tree(const Gradients& gradients) const;

 private:
  /// Like a rank, each page has the tree's nodes, with the ranges of its own rows in them. Pages
  /// add to the same histograms. The first one's nodes get the best splits, and pass them on.
  struct OfPage {
    std::array<StepBuffers, 2> steps;  ///< the second is for the right subtree, if they take turns
    Buffer<std::uint32_t> lists;
    Buffer<layout::Node> nodes{};
  };
  /// What the host knows of a step.
  struct Step {
    [[nodiscard]] std::size_t new_nodes() const { return plan.nodes - plan.first_new; }

    const Gradients& gradients;
    layout::Plan plan{};  ///< the device's, or upper bounds of its counts
    std::size_t side = 0;
    bool has_all_its_slots = false;  ///< as many as its upper bound, whether it needs them or not
  };

  [[nodiscard]] const OfPage& lead() const { return pages_.front(); }
  void reserve_nodes(std::size_t count);
  static Step whole_level(const Gradients& gradients, std::size_t depth, std::size_t side = 0,
                          std::size_t sides = 1);
  void grow_with_looks(Step step);
  void grow_sides_by_turns(const Gradients& gradients);

  // The parts of a step, in order.
  void choose(const Step& step, layout::uint part);
  void find_splits(const Step& step) const;
  /// Before the first window, each page's rows are moved to the new nodes.
  void build_histograms(const Step& step, std::size_t window) const;
  void partition(const Step& step, std::size_t page, const View<std::uint8_t>& bins) const;
  void exchange(const Queue& queue, const Step& step) const;
  void evaluate(const Step& step, const layout::Window& window) const;
  void add_leaves(const Rows& rows, std::size_t output, const View<layout::Rule>& rules,
                  const View<std::uint32_t>& sets, float factor) const;
  void pass_on_splits(const Step& step) const;

  [[nodiscard]] std::size_t cells_a_slot() const { return settings_.slot_cells; }

  const Engine& engine_;
  const Bins& bins_;
  const Rows& rows_;
  layout::Settings settings_;
  Histogrammer histogrammer_;
  const std::vector<layout::Window>& windows_;
  std::size_t node_count_ = 0;  ///< or more than the tree has
  Kernel plant_, choose_, partition_, evaluate_, add_leaves_;
  std::optional<AllowedFeatures> allowed_;
  std::optional<ColumnCopies> copies_;
  std::vector<OfPage> pages_;
  Buffer<layout::Rule> rules_;
  Buffer<std::uint32_t> sets_;
  std::array<Buffer<layout::Candidate>, 2> candidates_;  ///< by side
  Buffer<std::int64_t> histograms_;
  Variable key_{std::uint64_t{0}};
  std::size_t last_side_ = 0;
  std::optional<Queue> exchange_queue_;  ///< only if the subtrees take turns
};

}  // namespace stoker::boost
