#pragma once

#include <optional>
#include <string>

#include "device/discovery/device_name.hpp"
#include "stoker/device.hpp"

namespace stoker::detail {

/// Without an index, the best that the name allows.
std::optional<Device> find_device(const DeviceName& name);

/// The devices and the missing back ends, for an error message.
std::string what_there_is();

}  // namespace stoker::detail
