#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "stoker/device_info.hpp"

namespace stoker::detail {

struct DeviceName {
  std::optional<Backend> backend;
  std::optional<DeviceKind> kind;
  std::optional<std::size_t> index;
};

/// Empty if `text` is not a device name.
std::optional<DeviceName> parse_device_name(std::string_view text);

/// Devices are preferred in the order of this number, the least first: discrete GPUs, integrated
/// ones, other accelerators, CPUs, and last the emulators of FPGAs, which run slowly on the CPU.
int preference(const DeviceInfo& info);

/// Whether two drivers describe one piece of hardware.
bool same_hardware(const DeviceInfo& a, const DeviceInfo& b);

/// Which of one back end's devices may share a job with `best`: those of its kind, each piece of
/// hardware once, and an integrated GPU never with a discrete one.
std::vector<std::size_t> devices_like(const DeviceInfo& best, std::span<const DeviceInfo> devices);

}  // namespace stoker::detail
