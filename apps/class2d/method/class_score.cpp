#include "method/class_score.hpp"

#include <algorithm>
#include <cmath>

namespace stoker::class2d {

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
