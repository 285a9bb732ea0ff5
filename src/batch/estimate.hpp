#pragma once

#include <cstddef>

#include "stoker/batch.hpp"

namespace stoker::batch {

/// Pure. `cache` may be 0, and `most` is at least 1.
std::size_t estimate(const DeviceInfo& device, std::size_t cache, const Workload& workload,
                     std::size_t most);

}  // namespace stoker::batch
