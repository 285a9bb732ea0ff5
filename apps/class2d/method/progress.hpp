#pragma once

#include <cstdint>
#include <vector>

namespace stoker::class2d {

struct Geometry;
struct State;

/// Where a run stood after one iteration. It is only shown, and never steers the method.
struct Progress {
  std::uint32_t iteration = 0;
  double resolution = 0;   ///< of the best class, in Å
  double best_weight = 0;  ///< the mean over the particles
  double changed = 0;      ///< the share of them that went to another class
};

/// The class of each particle.
std::vector<std::uint32_t> owners_of(const State& state);
/// Adds the iteration that has just ended to the state's history.
void record_progress(const Geometry& geometry, const std::vector<std::uint32_t>& earlier_owners,
                     State& state);

}  // namespace stoker::class2d
