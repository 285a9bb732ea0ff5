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
  bool is_taken = false, by_contrast = false;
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
  std::ranges::stable_sort(members, {}, [&](std::size_t row) {
    return mixed.by_contrast ? fits[row].contrast : fits[row].misfit;
  });
  for (std::size_t at = 0; at < members.size(); ++at)
    poses[members[at]].side = at < members.size() / 2 ? 1 : 2;
  kept.share /= 2;
  spare = kept;
  kept.barred_side = 2;
  spare.barred_side = 1;
}

}  // namespace

void weigh(std::vector<Standing>& standings, const std::vector<Fit>& fits, const State& state) {
  const double cap = P("CAP", 4);
  for (std::size_t at = 0; at < standings.size(); ++at) {
    Standing& it = standings[at];
    const Class& owner = state.classes[at];
    const double count = it.members.size();
    if (count == 0) continue;
    double lead = 0, energy = 0, mean = 0, spread = 0;
    for (const std::size_t row : it.members) {
      lead += std::min<double>(std::log1p(std::exp(std::min(fits[row].lead, 30.f))), cap) / cap;
      energy += fits[row].energy;
      mean += fits[row].contrast * fits[row].energy;
    }
    mean /= energy;
    for (const std::size_t row : it.members)
      spread += std::pow(fits[row].contrast - mean, 2) * fits[row].energy / count;
    const double bonus = std::clamp((it.gain / count - kHopeForEach) / P("MISFIT", 20), 0.0, 1.0);
    double each = owner.is_of_outliers() ? P("OUTLIER", 0.6) : 1 + P("BONUS", 1) * bonus;
    each *= std::min(1.0, P("WEAK", 0.5) + energy / count / P("ENERGY", 40));
    it.worth = each * lead;
    it.gain = each * count * P("HOPE", 0.5);
    it.by_contrast = spread > P("SPREAD", 1.5) + P("CSIG", 0.03) * energy / count;
    if (P("DEBUG", 0))
      std::fprintf(stderr,
                   "it %u class %2zu n %4.0f lead %.2f bonus %.2f excess %.2f energy %5.1f spread "
                   "%.2f res %zu worth %.0f gain %.0f\n",
                   state.iteration, at + 1, count, lead / count, bonus, owner.excess,
                   energy / count, spread, owner.resolved_shell(), it.worth, it.gain);
  }
}

std::size_t regroup(const Settings& settings, State& state) {
  const std::vector<Fit> fits = std::exchange(state.fits, {});
  const std::uint32_t first = settings.is_plain ? kFirstIteration : P("FIRST", 4),
                      between = settings.is_plain ? kIterationsBetween : P("BETWEEN", 3);
  if (fits.empty() || !settings.regroups || state.iteration < first ||
      (state.iteration - first) % between != 0 ||
      state.iteration + P("AFTER", kIterationsAfter) > settings.iterations) {
    return 0;
  }
  const Span span("regrouping");
  std::vector<Standing> standings = standings_of(fits, state);
  if (!settings.is_plain) weigh(standings, fits, state);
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
    if (P("DEBUG", 0))
      std::fprintf(stderr, "split %ld (%d) into %ld\n", mixed - standings.data() + 1,
                   mixed->by_contrast, spare - standings.data() + 1);
    // Of two duplicates, one must stay.
    if (!spare->members.empty()) standings[spare->heir].is_taken = true;
    split(*mixed, fits, state.classes[mixed - standings.data()],
          state.classes[spare - standings.data()], state.poses);
  }
  return count;
}

}  // namespace stoker::class2d
