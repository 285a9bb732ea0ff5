#include <algorithm>
#include <cmath>
#include <optional>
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

/// The middle of the largest good class, as a start for a smaller species. Such a species hides in
/// a faint class, among empty picks that outweigh it in either half. It matches a small piece of
/// any particle better than they do, and so draws out of that class alone.
std::optional<Class> fragment_of(const Geometry& geometry, const std::vector<Class>& classes,
                                 const std::vector<Standing>& standings) {
  constexpr double kWidth = 0.43;  // of the mask's
  std::optional<Class> fragment;
  for (std::size_t at = 0, most = 0; at < classes.size(); ++at) {
    const Standing& standing = standings[at];
    if (classes[at].is_of_outliers() || standing.is_faint || standing.members.size() <= most)
      continue;
    most = standing.members.size();
    fragment = classes[at];
  }
  const double middle = static_cast<double>(geometry.box) / 2;
  const double radius = kWidth * geometry.diameter / geometry.pixel_size / 2;
  for (std::size_t at = 0; fragment && at < fragment->average.size(); ++at) {
    const std::size_t x = at % geometry.box, y = at / geometry.box;
    const double distance =
        std::hypot(static_cast<double>(x) - middle, static_cast<double>(y) - middle);
    fragment->average[at] *= static_cast<float>(std::exp(-std::pow(distance / radius, 4)));
  }
  return fragment;
}

}  // namespace

std::size_t regroup(const Problem& problem, State& state) {
  const Settings& settings = problem.settings;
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
  std::optional<Class> fragment = fragment_of(problem.geometry, state.classes, standings);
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
    Class &kept = state.classes[mixed - standings.data()],
          &renewed = state.classes[spare - standings.data()];
    if (mixed->is_faint && fragment) {
      renewed = *std::exchange(fragment, std::nullopt);
      renewed.share = kept.share /= 2;
    } else {
      split(*mixed, fits, kept, renewed, state.poses);
    }
  }
  return count;
}

}  // namespace stoker::class2d
