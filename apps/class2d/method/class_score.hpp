#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "method/geometry.hpp"
#include "method/state.hpp"

namespace stoker::class2d {

/// A class with this score or more is good.
inline constexpr double kGoodScore = 0.5;

/// What a run's files say of one class. A resolution or an accuracy that they do not give, or give
/// as 999, is infinite.
struct ClassFacts {
  static constexpr double kUnknown = std::numeric_limits<double>::infinity();

  std::size_t particles = 0;
  double share = 0;                     ///< of the weight of all particles
  double resolution = kUnknown;         ///< in Å
  double rotation_accuracy = kUnknown;  ///< in degrees
  double shift_accuracy = kUnknown;     ///< in Å
};

/// A score from 0 to 1 for each class, by the rule in docs/class2d-selection.md. There are none
/// before the first iteration, which gives the accuracies.
std::vector<double> class_scores(const Geometry& geometry, const std::vector<Class>& classes);

/// The same for a run whose files have none.
std::vector<double> class_scores(const std::vector<ClassFacts>& classes);

}  // namespace stoker::class2d
