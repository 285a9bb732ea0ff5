#pragma once

#include <vector>

#include "method/state.hpp"

namespace stoker::class2d {

/// What the regrouping weighs of a class. It is given up for half of another if its worth is less
/// than the other's gain.
struct Standing {
  std::vector<std::size_t> members;
  double worth = 0;      ///< what its members would lose in their next best classes
  double gain = 0;       ///< what they may gain by a split
  std::size_t heir = 0;  ///< the next best class of most of them
  bool splits_by_contrast = false;
  bool is_faint = false;  ///< with under half of the usual signal; never in the plain method
  bool is_taken = false;  ///< by the regrouping that is under way
};

std::vector<Standing> standings_of(const Settings& settings, const State& state,
                                   const std::vector<Fit>& fits);

}  // namespace stoker::class2d
