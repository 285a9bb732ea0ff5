#include "algorithm/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/fallback.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "device/device_state.hpp"

namespace stoker::algorithm {
namespace {

constexpr std::size_t kWideGroup = 256;
constexpr std::size_t kLeastLanes = 8;
constexpr std::size_t kLeastLocalBytes = 32 * kKiB;
/// CUDA gives a group more only at a cost to the cache and to other groups.
constexpr std::size_t kMostLocalBytes = 48 * kKiB;

/// A tile's number fits 32 bits.
constexpr std::size_t kMostElements = std::size_t{1} << 40;

bool groups_may_wait(const language::Features& features) {
  static const std::string_view asked = setting("STOKER_GROUPS_MAY_WAIT");
  if (!one_of(asked, {"", "0", "1"}))
    throw InvalidArgument(fmt::format("STOKER_GROUPS_MAY_WAIT is '{}', not 0 or 1", asked));
  return asked.empty() ? features.has_group_progress : asked == "1";
}

}  // namespace

Shape::Shape(const Call& call) {
  const detail::DeviceState& device = *detail::Access::state(call.queue().device());
  const language::Features& features = device.description.target.features;
  // Besides the limit, that driver has been seen to get 64-bit values in a loop wrong.
  if (features.limits_loops) {
    throw Error(
        fmt::format("{}: the driver of {} runs loops wrongly, with no error; select another "
                    "device, such as PoCL's",
                    call.algorithm(), device.id));
  }
  const bool is_cpu = features.kind == DeviceKind::cpu;
  is_wide = !is_cpu && features.sub_group_size >= kLeastLanes &&
            features.max_group_size >= kWideGroup &&
            features.local_memory_bytes >= kLeastLocalBytes;
  may_wait = groups_may_wait(features) && is_wide;
  lanes = is_wide ? features.sub_group_size : 1;
  group = is_wide ? kWideGroup : 1;
  max_group = features.max_group_size;
  compute_units = device.info.compute_units;
  local_bytes = std::min(features.local_memory_bytes, kMostLocalBytes);
  if (!is_wide && !is_cpu) {
    report_fallback("serial algorithms",
                    fmt::format("algorithms run slowly on {}, in the shape that is meant for CPUs: "
                                "they need sub-groups of a known width, and groups of {}",
                                device.id, kWideGroup));
  }
}

bool Shape::is_filled_by(std::size_t count) const {
  constexpr std::size_t kElementsForEachUnit = 32768;
  return count >= kElementsForEachUnit * compute_units;
}

Shape Shape::with_large_groups(std::size_t count) const {
  constexpr std::size_t kLeastLanesOfLarge = 32;
  Shape large = *this;
  if (is_wide && is_filled_by(count) && lanes >= kLeastLanesOfLarge && max_group >= 4 * group &&
      local_bytes == kMostLocalBytes) {
    large.group = 2 * group;
  }
  return large;
}

void require_within_limit(const Call& call, std::size_t count) {
  if (count > kMostElements)
    call.refuse(fmt::format("there are {} elements, and the most is {}", count, kMostElements));
}

std::size_t Shape::serial_tile(std::size_t count, std::size_t wanted) const {
  constexpr std::size_t kLeastTile = 4096;
  constexpr std::size_t kTilesForEachCore = 4;
  const std::size_t even_share = std::bit_floor(count / (kTilesForEachCore * compute_units));
  return std::min(std::max(even_share, kLeastTile), wanted);
}

}  // namespace stoker::algorithm
