#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/placement.hpp"

namespace stoker::placement {

/// Devices by number, as in `0,1:2,3`: an entry for each rank, and in it a device for each thread.
class DeviceMap {
 public:
  /// Throws InvalidArgument, naming the entry.
  explicit DeviceMap(std::string_view text);

  /// Throws InvalidArgument unless the rank's devices are all below `count`.
  void require_devices(const Rank& rank, std::size_t count) const;
  /// Empty if the choice is left to Stoker.
  [[nodiscard]] const std::vector<std::size_t>& devices_of(const Rank& rank) const;
  /// The ranks of its machine that are given the device which it calls `device`.
  [[nodiscard]] std::size_t sharers(const Rank& rank, std::size_t device) const;

 private:
  [[nodiscard]] std::size_t entry_of(const Rank& rank, std::size_t local_rank) const;
  [[noreturn]] void fail(std::size_t entry, std::string_view cause) const;

  std::string text_;
  std::vector<std::vector<std::size_t>> entries_;
};

}  // namespace stoker::placement
