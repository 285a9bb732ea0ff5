#include "method/progress.hpp"

#include "method/geometry.hpp"
#include "method/state.hpp"

namespace stoker::class2d {

std::vector<std::uint32_t> owners_of(const State& state) {
  std::vector<std::uint32_t> owners(state.poses.size());
  std::ranges::transform(state.poses, owners.begin(), &Pose::owner);
  return owners;
}

void record_progress(const Geometry& geometry, const std::vector<std::uint32_t>& earlier_owners,
                     State& state) {
  double changed = 0;
  for (std::size_t at = 0; at < state.poses.size(); ++at)
    changed += state.poses[at].owner != earlier_owners[at] ? 1 : 0;
  state.history.push_back({.iteration = state.iteration,
                           .resolution = geometry.angstroms(state.resolved_shell()),
                           .best_weight = state.mean(&Pose::best_weight),
                           .changed = changed / static_cast<double>(state.poses.size())});
}

}  // namespace stoker::class2d
