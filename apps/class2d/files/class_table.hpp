#pragma once

#include "files/star.hpp"
#include "method/class_score.hpp"

namespace stoker::class2d {

/// What a model.star, ours or RELION's, says of its classes.
struct ClassTable {
  /// `blocks` are those of one file, so there is at least one.
  explicit ClassTable(const std::vector<StarTable>& blocks);

  /// The file's own if it has them. Otherwise they follow from `classes`, whose particles the
  /// caller must first count.
  [[nodiscard]] std::vector<double> scores() const {
    return own_scores.empty() ? class_scores(classes) : own_scores;
  }

  std::vector<ClassFacts> classes;
  std::vector<double> own_scores;
};

}  // namespace stoker::class2d
