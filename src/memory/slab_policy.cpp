#include "memory/slab_policy.hpp"

#include <algorithm>
#include <cmath>

namespace stoker::memory {
namespace {

/// Losing a slab of this size to one stray block leaves most of the limit to use.
std::size_t largest_ordinary_slab(std::size_t limit) { return std::max(limit / 16, kPage); }

/// The share of its size by which an arena grows. A 24th leaves little unused, and takes most
/// programs to their peak in about 80 driver calls. An arena that is still growing after that is
/// far from its peak, so the share then doubles with every third slab, up to a half.
double growth_share(std::size_t slabs) {
  constexpr double kFrugalSlabs = 82;
  const double doublings = std::clamp((static_cast<double>(slabs) - kFrugalSlabs) / 3, 0.0, 4.0);
  return std::min(std::exp2(doublings) / 24, 0.5);
}

}  // namespace

std::size_t slab_size(std::size_t needed, const Holdings& held, std::size_t limit) {
  const std::size_t bytes = held.bytes_for(needed);
  const auto share =
      static_cast<std::size_t>(static_cast<double>(bytes) * growth_share(held.slabs));
  // A young arena doubles, until it has 32 MiB.
  const std::size_t wanted = std::max(share, std::clamp(bytes, kPage, 32 * kMiB));
  const std::size_t step = std::min(wanted, largest_ordinary_slab(limit));
  // Programs repeat their sizes, so a slab holds a whole number of the request.
  return round_up(std::max<std::size_t>(step / needed, 1) * needed, kPage);
}

Purpose slab_purpose(std::size_t needed, std::size_t limit) {
  // Such a slab decides what else fits under the limit, so it must stay about half used.
  if (needed > largest_ordinary_slab(limit)) return {Tier::dedicated, needed / 2};
  // Under a distant limit sharing saves more than it risks, but other processes may want the room.
  if (needed >= 512 * kMiB) return {Tier::dedicated, needed / 64};
  return {usual_tier(needed)};
}

}  // namespace stoker::memory
