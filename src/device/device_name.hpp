#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "stoker/device_info.hpp"

namespace stoker::detail {

struct DeviceName {
  std::optional<Backend> backend;
  std::optional<DeviceKind> kind;
  std::size_t index = 0;
};

/// Empty if `text` is not a device name.
std::optional<DeviceName> parse_device_name(std::string_view text);

/// Whether two drivers describe one piece of hardware.
bool same_hardware(const DeviceInfo& a, const DeviceInfo& b);

}  // namespace stoker::detail
