#include <algorithm>
#include <utility>

#include "method/standing.hpp"
#include "method/steps.hpp"

namespace stoker::class2d {
namespace {

/// Classes take shape before the first regrouping, and settle after each.
constexpr std::uint32_t kFirstIteration = 4, kIterationsBetween = 3, kIterationsAfter = 5;
constexpr std::size_t kLeastToSplit = 20;

/// Both classes start from one average. For one iteration, the members that fit it worse, or have
/// more contrast, may have only the spare one.
void split(const Standing& mixed, const std::vector<Fit>& fits, Class& kept, Class& spare,
           std::vector<Pose>& poses) {
  std::vector<std::size_t> members = mixed.members;
  std::ranges::stable_sort(members, {}, [&](std::size_t row) {
    return mixed.splits_by_contrast ? fits[row].contrast : fits[row].misfit;
  });
  for (std::size_t at = 0; at < members.size(); ++at)
    poses[members[at]].side = at < members.size() / 2 ? 1 : 2;
  kept.share /= 2;
  spare = kept;
  kept.barred_side = 2;
  spare.barred_side = 1;
}

}  // namespace

std::size_t regroup(const Settings& settings, State& state) {
  const std::vector<Fit> fits = std::exchange(state.fits, {});
  if (fits.empty() || !settings.regroups || state.iteration < kFirstIteration ||
      (state.iteration - kFirstIteration) % kIterationsBetween != 0 ||
      state.iteration + kIterationsAfter > settings.iterations) {
    return 0;
  }
  const Span span("regrouping");
  std::vector<Standing> standings = standings_of(settings, state, fits);
  for (std::size_t row = 0; row < state.poses.size(); ++row)
    state.poses[row].side = draw(settings.seed, kSide, row) < 0.5 ? 1 : 2;
  const auto best_by = [&](const auto& merit) {
    Standing* best = nullptr;
    for (Standing& standing : standings) {
      if (!standing.is_taken && (best == nullptr || merit(standing) > merit(*best)))
        best = &standing;
    }
    if (best != nullptr) best->is_taken = true;
    return best;
  };
  std::size_t count = 0;
  for (;; ++count) {
    Standing* spare = best_by([](const Standing& it) { return -it.worth; });
    const auto gain = [](const Standing& it) {
      return it.members.size() < kLeastToSplit ? -1 : it.gain;
    };
    Standing* mixed = best_by(gain);
    if (mixed == nullptr || spare->worth > gain(*mixed)) break;
    // Of two duplicates, one must stay.
    if (!spare->members.empty()) standings[spare->heir].is_taken = true;
    split(*mixed, fits, state.classes[mixed - standings.data()],
          state.classes[spare - standings.data()], state.poses);
  }
  return count;
}

}  // namespace stoker::class2d
