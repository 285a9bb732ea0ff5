#pragma once

#include <cstddef>
#include <optional>

#include "backend/backend.hpp"
#include "backend/opencl/api.hpp"

namespace stoker::backend::opencl {

/// What all processes have left of a device's memory. OpenCL has no such query, so each vendor is
/// asked in its own way. Empty if this one has none.
std::optional<std::size_t> free_memory_of(cl_device_id device, const Description& description);

}  // namespace stoker::backend::opencl
