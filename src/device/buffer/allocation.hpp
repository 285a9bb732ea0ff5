#pragma once

#include "device/device_state.hpp"

namespace stoker::detail {

/// Takes a block from one of the device's arenas, with the guards and the timeline that are asked
/// for. `release` gives it back.
Memory allocate_in(DeviceState& device, memory::Arena& arena, const memory::Request& request);

}  // namespace stoker::detail
