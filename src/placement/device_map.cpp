#include "placement/device_map.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "placement/device_mask.hpp"
#include "stoker/error.hpp"

namespace stoker::placement {

DeviceMap::DeviceMap(std::string_view text) : text_(text) {
  for (const std::string_view entry : split(text, ':')) {
    std::vector<std::size_t>& devices = entries_.emplace_back();
    if (trim(entry).empty()) continue;
    for (const std::string_view field : split(entry, ',')) {
      const auto device = parse_number<std::size_t>(trim(field));
      if (!device) fail(entries_.size() - 1, fmt::format("'{}' is not a device's number", field));
      devices.push_back(*device);
    }
  }
}

void DeviceMap::fail(std::size_t entry, std::string_view cause) const {
  throw InvalidArgument(
      fmt::format("in the device map '{}', the entry '{}' for rank {} is wrong: {}", text_,
                  split(text_, ':')[entry], entry, cause));
}

std::size_t DeviceMap::entry_of(const Rank& rank, std::size_t local_rank) const {
  // A map that lists the whole job goes by the rank in it. A shorter one starts anew on each
  // machine.
  const std::size_t first = entries_.size() >= rank.size ? rank.rank - rank.local_rank : 0;
  return (first + local_rank) % entries_.size();
}

const std::vector<std::size_t>& DeviceMap::devices_of(const Rank& rank) const {
  return entries_[entry_of(rank, rank.local_rank)];
}

void DeviceMap::require_devices(const Rank& rank, std::size_t count) const {
  for (const std::size_t device : devices_of(rank)) {
    if (device < count) continue;
    fail(entry_of(rank, rank.local_rank),
         fmt::format("there is no device {}, as they count from 0 and this rank sees {}", device,
                     count));
  }
}

std::size_t DeviceMap::sharers(const Rank& rank, std::size_t device) const {
  // The same number is another device to a rank with another mask.
  const auto key = [&](std::size_t local_rank, std::size_t index) {
    return rank.bindings.empty() ? device_key("", index)
                                 : device_key(rank.bindings[local_rank].device_mask, index);
  };
  const std::string own_key = key(rank.local_rank, device);
  std::size_t count = 0;
  for (std::size_t local_rank = 0; local_rank < rank.local_size; ++local_rank) {
    const std::vector<std::size_t>& devices = entries_[entry_of(rank, local_rank)];
    const auto is_own = [&](std::size_t index) { return key(local_rank, index) == own_key; };
    if (std::ranges::any_of(devices, is_own)) ++count;
  }
  return count;
}

}  // namespace stoker::placement
