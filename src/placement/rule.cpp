#include "placement/rule.hpp"

#include <algorithm>
#include <optional>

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

  /// Takes a place on the least loaded device that is `wanted` and has room.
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

std::vector<std::size_t> spread(std::span<const Cpus> ranks, std::span<const Cpus> devices) {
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

Seat seat_of(std::size_t local_rank, std::span<const Binding> ranks,
             std::span<const Cpus> devices) {
  std::vector<Cpus> rivals;
  std::size_t own = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (rank == local_rank) own = rivals.size();
    if (ranks[rank].device_mask == ranks[local_rank].device_mask)
      rivals.push_back(ranks[rank].cpus);
  }
  const std::vector<std::size_t> choices = spread(rivals, devices);
  return {choices[own], static_cast<std::size_t>(std::ranges::count(choices, choices[own]))};
}

std::size_t cores_of(std::size_t local_rank, std::span<const Binding> ranks) {
  const Cpus& own = ranks[local_rank].cpus;
  std::size_t rivals = 0;
  std::size_t place = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (rank == local_rank) place = rivals;
    if (overlap(own, ranks[rank].cpus)) ++rivals;
  }
  return std::max<std::size_t>((own.size() + rivals - 1 - place) / rivals, 1);
}

}  // namespace stoker::placement
