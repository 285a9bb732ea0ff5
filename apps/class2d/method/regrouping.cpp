#include <algorithm>
#include <utility>

#include "method/steps.hpp"

namespace stoker::class2d {
namespace {

/// Classes take shape before the first regrouping, and settle after each.
constexpr std::uint32_t kFirstIteration = 4, kIterationsBetween = 3, kIterationsAfter = 5;
constexpr std::size_t kLeastToSplit = 20;
/// The log-likelihood that a member may gain even where no misfit shows: mixing two views spreads
/// it evenly over large classes.
constexpr double kHopeForEach = 2;

struct Standing {
  std::vector<std::size_t> members;
  double misfit = 0;     ///< its members' mean
  double worth = 0;      ///< the log-likelihood that they would lose in their next best classes
  double gain = 0;       ///< what they may gain by a split
  std::size_t heir = 0;  ///< the next best class of most of them
  bool is_taken = false;
};

std::vector<Standing> standings_of(const std::vector<Fit>& fits, const State& state) {
  std::vector<Standing> standings(state.classes.size());
  for (std::size_t row = 0; row < fits.size(); ++row)
    standings[state.poses[row].owner].members.push_back(row);
  std::vector<std::pair<double, std::size_t>> misfits;
  for (Standing& standing : standings) {
    std::vector<std::size_t> votes(standings.size());
    for (const std::size_t row : standing.members) {
      standing.misfit += fits[row].misfit / static_cast<double>(standing.members.size());
      standing.worth += fits[row].lead;
      ++votes[fits[row].runner_up];
    }
    standing.heir = std::ranges::max_element(votes) - votes.begin();
    misfits.emplace_back(standing.misfit, standing.members.size());
  }
  std::ranges::sort(misfits);
  // That of a pure class is taken to be the lower quartile, by members.
  double pure = 0;
  for (std::size_t at = 0, seen = 0; seen <= fits.size() / 4; seen += misfits[at++].second)
    pure = misfits[at].first;
  for (Standing& standing : standings)
    standing.gain =
        (standing.misfit - pure + kHopeForEach) * static_cast<double>(standing.members.size());
  return standings;
}

/// Both classes start from one average. For one iteration, the members that fit it worse may have
/// only the spare one.
void split(const Standing& mixed, const std::vector<Fit>& fits, Class& kept, Class& spare,
           std::vector<Pose>& poses) {
  std::vector<std::size_t> members = mixed.members;
  std::ranges::stable_sort(members, {}, [&](std::size_t row) { return fits[row].misfit; });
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
  std::vector<Standing> standings = standings_of(fits, state);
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
