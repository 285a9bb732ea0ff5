#include "memory/slab_policy.hpp"

#include <algorithm>
#include <cmath>

namespace stoker::memory {
namespace {

/// Losing a slab of this size to one stray block leaves most of the limit to use.
std::size_t largest_ordinary_slab(std::size_t limit) { return std::max(limit / 16, kPage); }

/// The share of its size by which an arena grows. About half of the last step lies unused at the
/// peak, while smaller steps take more driver calls to get there.
double growth_share(const Holdings& held) {
  constexpr double kLeast = 1.0 / 28;
  // An arena that is large already may have far to go, so the share rises beyond 3 GiB. Calls
  // that are saved here need not be made up for by huge steps later.
  const double for_size = kLeast * static_cast<double>(held.bytes) / static_cast<double>(3 * kGiB);
  // Should it come near a hundred calls all the same, the share doubles with every sixth slab.
  const double for_calls = kLeast * std::exp2((static_cast<double>(held.slabs) - 80) / 6);
  return std::max(std::clamp(for_size, kLeast, 1.0 / 11), std::min(for_calls, 0.5));
}

}  // namespace

std::size_t slab_size(std::size_t needed, const Holdings& held, std::size_t limit) {
  const std::size_t bytes = held.bytes_for(needed);
  const auto share = static_cast<std::size_t>(static_cast<double>(bytes) * growth_share(held));
  // A young arena doubles, until it has 48 MiB.
  const std::size_t young = std::clamp(bytes, kPage, 48 * kMiB);
  // The small tier of a large arena skips the steps that are too slight to be worth a call.
  const std::size_t step = std::max({share, young, held.bytes / 512});
  // Programs repeat their sizes, so a slab holds a whole number of the request. To fall short of
  // the step wastes calls, so that number is mostly rounded up, unless whole pages do as much.
  const std::size_t upwards = needed < kPage ? 0 : needed / 4 * 3;
  const std::size_t count = std::min(step + upwards, largest_ordinary_slab(limit)) / needed;
  return round_up(std::max<std::size_t>(count, 1) * needed, kPage);
}

Purpose slab_purpose(std::size_t needed, std::size_t limit) {
  // Such a slab decides what else fits under the limit, so it must stay about half used.
  if (needed > largest_ordinary_slab(limit)) return {Tier::dedicated, needed / 2};
  // Under a distant limit sharing saves more than it risks, but other processes may want the room.
  if (needed >= 512 * kMiB) return {Tier::dedicated, needed / 64};
  return {usual_tier(needed)};
}

}  // namespace stoker::memory
