#include "method/class_score.hpp"

#include <algorithm>
#include <cmath>

namespace stoker::class2d {
namespace {

/// The measures of a class that tell particles from junk.
struct Look {
  double share = 0;
  double accuracy = 0;  ///< of shifts. Noise and bare ice cannot be placed.
  double detail = 0;    ///< the share of its power in short waves. Blobs of ice are smooth.
  double rim = 0;       ///< the share of its power at the mask's edge, which carbon reaches
};

Look look_of(const Geometry& geometry, const Class& owner) {
  constexpr double kLongWaves = 4, kInnerRadius = 0.85;
  const auto share_of = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  const std::size_t last_long = geometry.shell_of_waves(kLongWaves);
  double power = 0, in_short_waves = 0;
  for (std::size_t shell = 0; shell < geometry.shells(); ++shell) {
    const double own = owner.tau2[shell] * geometry.pixels_in(shell);
    power += own;
    if (shell >= last_long) in_short_waves += own;
  }
  const double middle = static_cast<double>(geometry.box) / 2;
  const double inner = kInnerRadius * std::min(geometry.diameter / geometry.pixel_size / 2, middle);
  double squares = 0, at_rim = 0;
  for (std::size_t at = 0; at < owner.average.size(); ++at) {
    const std::size_t x = at % geometry.box, y = at / geometry.box;
    const double own = std::pow(owner.average[at] * geometry.mask[at], 2);
    const double across = static_cast<double>(x) - middle, down = static_cast<double>(y) - middle;
    squares += own;
    if (across * across + down * down > inner * inner) at_rim += own;
  }
  return {owner.share, owner.shift_accuracy, share_of(in_short_waves, power),
          share_of(at_rim, squares)};
}

/// The value below which the classes of that share of the particles lie.
double quantile(std::vector<Look> looks, double Look::*measure, double share) {
  std::ranges::sort(looks, {}, measure);
  std::size_t at = 0;
  while (at + 1 < looks.size() && (share -= looks[at].share) > 0) ++at;
  return looks[at].*measure;
}

/// One half if the value is at its limit, and towards 1 the further it is below.
double score_below(double value, double limit) { return limit > 0 ? limit / (limit + value) : 0; }

}  // namespace

std::vector<double> class_scores(const Geometry& geometry, const std::vector<Class>& classes) {
  const auto is_measured = [](const Class& owner) {
    return owner.shift_accuracy != Class::kUnknown;
  };
  if (std::ranges::none_of(classes, is_measured)) return {};
  std::vector<Look> looks;
  looks.reserve(classes.size());
  for (const Class& owner : classes) looks.push_back(look_of(geometry, owner));
  // The better quarter of the particles sets the limits, so that most picks may be junk.
  const double worst_accuracy = std::clamp(2.25 * quantile(looks, &Look::accuracy, 0.25),
                                           geometry.diameter / 35, geometry.diameter / 16);
  const double least_detail = 0.25 * quantile(looks, &Look::detail, 0.75);
  const double most_at_rim = std::max(4 * quantile(looks, &Look::rim, 0.25), 0.12);
  std::vector<double> scores;
  for (std::size_t at = 0; at < classes.size(); ++at) {
    const Look& look = looks[at];
    const double lowest =
        std::min({score_below(look.accuracy, worst_accuracy),
                  score_below(least_detail, look.detail), score_below(look.rim, most_at_rim),
                  score_below(std::max(classes[at].excess, 0.0), Class::kOutlierExcess)});
    scores.push_back(look.share > 0 ? lowest : 0);
  }
  return scores;
}

/// A class is good if it has at least a fifth of an even share, and a resolution in Å of at most
/// one and a half times the best of such classes. Its score is the lower of the two measures, each
/// of which is one half at its limit.
std::vector<double> class_scores(const std::vector<ClassFacts>& classes) {
  constexpr double kLeastShare = 0.2, kWorstResolution = 1.5;
  const auto by_share = [&](const ClassFacts& it) {
    return kGoodScore * it.share * static_cast<double>(classes.size()) / kLeastShare;
  };
  // The resolution of a few particles is mostly chance, so small classes do not set the standard.
  double best = ClassFacts::kUnknown;
  for (const ClassFacts& it : classes) {
    if (it.particles != 0 && by_share(it) >= kGoodScore) best = std::min(best, it.resolution);
  }
  std::vector<double> scores;
  for (const ClassFacts& it : classes) {
    const bool is_resolved = it.particles != 0 && std::isfinite(it.resolution);
    const double by_resolution =
        is_resolved ? kWorstResolution * best / it.resolution - kGoodScore : 0;
    scores.push_back(std::clamp(std::min(by_share(it), by_resolution), 0.0, 1.0));
  }
  return scores;
}

}  // namespace stoker::class2d
