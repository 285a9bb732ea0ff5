#include "placement/rule.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "placement/device_mask.hpp"

namespace stoker::placement {
namespace {

/// An unknown set may be anywhere.
bool overlap(const Cpus& a, const Cpus& b) {
  return a.empty() || b.empty() ||
         std::ranges::any_of(a, [&](unsigned cpu) { return std::ranges::binary_search(b, cpu); });
}

class Loads {
 public:
  Loads(std::size_t ranks, std::size_t devices)
      : loads_(devices), even_(ranks / devices), extras_(ranks % devices) {}

  /// Adds a rank to the least loaded device that is `wanted` and has room.
  template <class Wanted>
  std::optional<std::size_t> take(const Wanted& wanted) {
    std::optional<std::size_t> choice;
    for (std::size_t device = 0; device < loads_.size(); ++device) {
      const bool has_room = loads_[device] < even_ + (extras_ > 0 ? 1 : 0);
      if (has_room && wanted(device) && (!choice || loads_[device] < loads_[*choice]))
        choice = device;
    }
    if (choice && loads_[*choice]++ == even_) --extras_;
    return choice;
  }

 private:
  std::vector<std::size_t> loads_;
  std::size_t even_;
  std::size_t extras_;  ///< devices that may still take one more than `even_`
};

}  // namespace

std::vector<std::size_t> balance(std::span<const Cpus> ranks, std::span<const Cpus> devices) {
  Loads loads(ranks.size(), devices.size());
  std::vector<std::optional<std::size_t>> near(ranks.size());
  // Ranks to whom it matters choose first.
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const auto is_near = [&](const Cpus& device) { return overlap(ranks[rank], device); };
    if (!std::ranges::all_of(devices, is_near))
      near[rank] = loads.take([&](std::size_t device) { return is_near(devices[device]); });
  }
  std::vector<std::size_t> choices(ranks.size());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    choices[rank] = near[rank] ? *near[rank] : *loads.take([](std::size_t) { return true; });
  return choices;
}

Assignment assign_device(std::size_t local_rank, std::span<const Binding> ranks,
                         std::span<const Cpus> devices) {
  const std::string& own_mask = ranks[local_rank].device_mask;
  std::map<std::string_view, std::vector<Cpus>> by_mask;
  std::size_t position = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    std::vector<Cpus>& group = by_mask[ranks[rank].device_mask];
    if (rank == local_rank) position = group.size();
    group.push_back(ranks[rank].cpus);
  }
  const std::vector<std::size_t> choices = balance(by_mask[own_mask], devices);
  const std::size_t device = choices[position];
  auto sharers = static_cast<std::size_t>(std::ranges::count(choices, device));
  // Other masks can be compared only if `devices` are just those that this one lists.
  if (listed_devices(own_mask) != devices.size()) return {device, sharers};

  std::map<std::string, Cpus> cpus_by_key;
  for (std::size_t index = 0; index < devices.size(); ++index)
    cpus_by_key[device_key(own_mask, index)] = devices[index];
  const std::string own_key = device_key(own_mask, device);
  for (const auto& [mask, group] : by_mask) {
    std::vector<Cpus> their_devices(listed_devices(mask));
    if (mask == own_mask || their_devices.empty()) continue;
    for (std::size_t index = 0; index < their_devices.size(); ++index)
      their_devices[index] = cpus_by_key[device_key(mask, index)];
    for (const std::size_t choice : balance(group, their_devices))
      sharers += device_key(mask, choice) == own_key ? 1 : 0;
  }
  return {device, sharers};
}

std::size_t cores_of(std::size_t local_rank, std::span<const Binding> ranks) {
  const Cpus& own = ranks[local_rank].cpus;
  std::size_t sharers = 0;
  std::size_t position = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (rank == local_rank) position = sharers;
    if (overlap(own, ranks[rank].cpus)) ++sharers;
  }
  return std::max<std::size_t>((own.size() + sharers - 1 - position) / sharers, 1);
}

}  // namespace stoker::placement
