#pragma once

#include <memory>

#include "backend/cuda/api.hpp"
#include "backend/virtual_memory.hpp"

namespace stoker::backend::cuda {

/// Null if the device cannot map memory.
std::unique_ptr<VirtualMemory> make_virtual_memory(const DeviceContext& owner, CUdevice device);

}  // namespace stoker::backend::cuda
