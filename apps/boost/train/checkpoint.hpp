#pragma once

#include "data/table.hpp"
#include "model/model.hpp"

/// A checkpoint is a model whose attributes say what task it is of.
namespace stoker::boost {

/// Hashes of a table's cells by their places in the whole data. They do not depend on how it is
/// shared among ranks, or on whether it is sparse.
struct Digest {
  std::uint64_t values = 0, labels = 0, weights = 0;
};

/// Every rank must call it.
Digest digest_of(const Engine& engine, const Table& table);

/// All that decides a task's trees and where it stops, but for the model that it goes on from.
struct Origin {
  /// The parameters, the first round, the bins and the base scores. Version 1 has nothing else.
  std::string summary;
  std::string splits;  ///< how each feature may be split
  Digest training;
  std::string stopping;  ///< the rule and its set; empty if the task does not stop early
  std::size_t trees_a_round = 1;
  bool is_old = false;  ///< as the checkpoint that it goes on from is
};

/// Whether it has version 1 or 2, which train in other ways: see `Parameters::is_old_checkpoint`.
bool is_old(const Model& checkpoint);

/// The round with the best score so far, counted from 0, and that score.
using BestRound = std::pair<std::size_t, double>;

void mark_as_checkpoint(Model& model, const Origin& origin);
void unmark_as_checkpoint(Model& model);

/// What a task takes over from a checkpoint.
struct Progress {
  Model model;
  std::optional<BestRound> best{};
  bool is_of_known_data = false;  ///< which version 1 cannot tell
};

/// For a task that takes `start` up to round `end`. Throws, naming what differs, unless that task
/// could have written the checkpoint.
Progress progress_in(const Model& checkpoint, const Origin& origin, const Model& start,
                     std::size_t end);

/// `difference` completes "the checkpoint is of other data or parameters".
[[noreturn]] void refuse_checkpoint(std::string_view difference);

}  // namespace stoker::boost
