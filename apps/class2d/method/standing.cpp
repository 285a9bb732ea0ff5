#include "method/standing.hpp"

#include <algorithm>
#include <cmath>

namespace stoker::class2d {
namespace {

double count_of(const Standing& standing) { return static_cast<double>(standing.members.size()); }

/// Over each class's members; 0 for a class that has none.
std::vector<double> means_of(const std::vector<Standing>& standings, const std::vector<Fit>& fits,
                             float Fit::*field) {
  std::vector<double> means;
  for (const Standing& standing : standings) {
    double& mean = means.emplace_back();
    for (const std::size_t row : standing.members) mean += fits[row].*field / count_of(standing);
  }
  return means;
}

/// How much worse each class fits its members than a pure class does. That of a pure class is taken
/// to be the lower quartile, by members.
std::vector<double> misfits_of(const std::vector<Standing>& standings,
                               const std::vector<Fit>& fits) {
  std::vector<double> misfits = means_of(standings, fits, &Fit::misfit);
  std::vector<std::pair<double, std::size_t>> sorted;
  sorted.reserve(misfits.size());
  for (std::size_t at = 0; at < misfits.size(); ++at)
    sorted.emplace_back(misfits[at], standings[at].members.size());
  std::ranges::sort(sorted);
  double pure = 0;
  for (std::size_t at = 0, seen = 0; seen <= fits.size() / 4; seen += sorted[at++].second)
    pure = sorted[at].first;
  for (double& misfit : misfits) misfit -= pure;
  return misfits;
}

/// The plain method counts log-likelihoods.
void weigh_plainly(std::vector<Standing>& standings, const std::vector<Fit>& fits) {
  // A member may gain this even where no misfit shows: mixing two views spreads it evenly over
  // large classes.
  constexpr double kHopeForEach = 2;
  const std::vector<double> misfits = misfits_of(standings, fits);
  for (std::size_t at = 0; at < standings.size(); ++at) {
    Standing& standing = standings[at];
    for (const std::size_t row : standing.members) standing.worth += fits[row].lead;
    standing.gain = (misfits[at] + kHopeForEach) * count_of(standing);
  }
}

/// From 0 to 1: how clearly a particle prefers its class to the next best.
double sureness(const Fit& fit) {
  constexpr double kSureLead = 4;
  return std::min(std::log1p(std::exp(std::min<double>(fit.lead, kSureLead))) / kSureLead, 1.0);
}

/// Whether the members' contrasts differ by more than the noise and the ice explain, as they do if
/// particles share a class with empty picks.
bool differs_in_contrast(const Standing& standing, const std::vector<Fit>& fits, double energy) {
  constexpr double kByNoise = 1.5, kVarianceByIce = 0.03;
  double mean = 0, spread = 0;
  for (const std::size_t row : standing.members)
    mean += fits[row].contrast * fits[row].energy / (energy * count_of(standing));
  for (const std::size_t row : standing.members)
    spread += std::pow(fits[row].contrast - mean, 2) * fits[row].energy / count_of(standing);
  return spread > kByNoise + kVarianceByIce * energy;
}

/// The likelihood would spend every class on bright junk and on the commonest view. This counts
/// particles instead, and counts more those that a class parts from picks of another kind.
void weigh_by_kinds(std::vector<Standing>& standings, const std::vector<Fit>& fits,
                    const std::vector<Class>& classes) {
  // What a member counts for, beside 1 in a pure class.
  constexpr double kIfOutlier = 0.6, kIfMixed = 4, kIfUnlikeNext = 8, kIfFaint = 8;
  constexpr double kFullyMixed = 20;  // the misfit, in log-likelihood
  const std::vector<double> misfits = misfits_of(standings, fits),
                            energies = means_of(standings, fits, &Fit::energy);
  std::vector<float> all_energies(fits.size());
  std::ranges::transform(fits, all_energies.begin(), &Fit::energy);
  const auto middle = all_energies.begin() + std::ssize(fits) / 2;
  std::ranges::nth_element(all_energies, middle);
  const double usual_energy = *middle + 1;

  const auto unlikeness = [&](std::size_t one, std::size_t other) {
    const int outliers = int{classes[one].is_of_outliers()} + int{classes[other].is_of_outliers()};
    const double doublings = std::abs(std::log2((energies[one] + 1) / (energies[other] + 1)));
    return outliers != 0 ? outliers % 2 : std::clamp(doublings - 0.5, 0.0, 1.0);
  };
  for (std::size_t at = 0; at < standings.size(); ++at) {
    Standing& standing = standings[at];
    const bool is_of_outliers = classes[at].is_of_outliers();
    const double mixed = std::clamp(misfits[at] / kFullyMixed, 0.0, 1.0);
    const double each = is_of_outliers ? kIfOutlier : 1 + kIfMixed * mixed;
    for (const std::size_t row : standing.members)
      standing.worth +=
          sureness(fits[row]) * (each + kIfUnlikeNext * unlikeness(at, fits[row].runner_up));
    // A faint class has too little signal for a mixture to show as a misfit, and that is where a
    // smaller species hides among the empty picks.
    const double faint =
        is_of_outliers ? 0 : std::clamp(1.5 - 2 * (energies[at] + 1) / usual_energy, 0.0, 1.0);
    standing.gain = (each + kIfFaint * faint) * count_of(standing) / 2;
    standing.is_faint = faint > 0.5;
    standing.splits_by_contrast =
        energies[at] > 0 && differs_in_contrast(standing, fits, energies[at]);
  }
}

}  // namespace

std::vector<Standing> standings_of(const Settings& settings, const State& state,
                                   const std::vector<Fit>& fits) {
  std::vector<Standing> standings(state.classes.size());
  for (std::size_t row = 0; row < fits.size(); ++row)
    standings[state.poses[row].owner].members.push_back(row);
  for (Standing& standing : standings) {
    std::vector<std::size_t> votes(standings.size());
    for (const std::size_t row : standing.members) ++votes[fits[row].runner_up];
    standing.heir = std::ranges::max_element(votes) - votes.begin();
  }
  if (settings.is_plain)
    weigh_plainly(standings, fits);
  else
    weigh_by_kinds(standings, fits, state.classes);
  return standings;
}

}  // namespace stoker::class2d
