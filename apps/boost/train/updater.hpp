#pragma once

#include "train/raw_rows.hpp"
#include "train/task.hpp"

namespace stoker::boost {

/// `process_type=update`: each round takes its trees from an earlier model, and refreshes or prunes
/// them. Every rank must make the same calls.
class Updater {
 public:
  /// Takes the trees that are still to be updated out of the task's start, and fits its parameters
  /// to them.
  Updater(const Engine& engine, Task& task);

  /// Whether the earlier model had its base scores in its first trees.
  [[nodiscard]] bool was_folded() const { return was_folded_; }
  /// The margins of these rows follow the updated trees. The training rows come first.
  void follow(const Table& table, std::shared_ptr<const Rows> rows);
  /// Those of the earlier model. Throws if it has no such round.
  [[nodiscard]] std::span<const Tree> trees_of(std::size_t round) const;
  /// `gradients` has started the round. A new leaf is its weight times `shrinkage`.
  [[nodiscard]] Tree update(Tree tree, Gradients& gradients, float shrinkage) const;

 private:
  void refresh(Tree& tree, Gradients& gradients, float shrinkage) const;
  void prune(Tree& tree, float shrinkage) const;

  const Engine& engine_;
  Parameters parameters_;
  Model original_;
  bool was_folded_;
  std::vector<RawRows> followers_;
};

}  // namespace stoker::boost
