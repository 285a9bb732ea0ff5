#pragma once

#include <fmt/format.h>

#include <array>
#include <memory_resource>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cuda/api.hpp"

namespace stoker::backend::cuda {

struct CudaKernel : Kernel {
  CUfunction function = nullptr;
};

inline CUdeviceptr address_of(Place place) {
  return reinterpret_cast<CUdeviceptr>(place.base) + place.offset;
}

/// A launch in the form that the driver takes. It points into the launch's values.
class KernelCall {
 public:
  KernelCall(Kernel& kernel, const Launch& launch) : slots_(2 * launch.values.size(), &resource_) {
    const auto& groups = launch.groups;
    if (groups[0] > INT32_MAX || groups[1] > UINT16_MAX || groups[2] > UINT16_MAX) {
      throw InvalidArgument(fmt::format("a CUDA C++ kernel cannot have a grid of {}x{}x{} blocks",
                                        groups[0], groups[1], groups[2]));
    }
    // The first half points to the values; the second holds those that are addresses.
    const std::size_t count = launch.values.size();
    for (std::size_t index = 0; index < count; ++index) {
      const Value& value = launch.values[index];
      slots_[count + index] = value.place.address();
      slots_[index] = value.form == Value::Form::bytes ? value.place.base : &slots_[count + index];
    }
    const auto narrow = [](std::size_t size) { return static_cast<unsigned>(size); };
    node.func = static_cast<CudaKernel&>(kernel).function;
    node.gridDimX = narrow(groups[0]);
    node.gridDimY = narrow(groups[1]);
    node.gridDimZ = narrow(groups[2]);
    node.blockDimX = narrow(launch.group[0]);
    node.blockDimY = narrow(launch.group[1]);
    node.blockDimZ = narrow(launch.group[2]);
    node.sharedMemBytes = narrow(launch.shared_bytes);
    node.kernelParams = slots_.data();
  }

  [[nodiscard]] CUresult launch(CUstream stream) const {
    return cuLaunchKernel(node.func, node.gridDimX, node.gridDimY, node.gridDimZ, node.blockDimX,
                          node.blockDimY, node.blockDimZ, node.sharedMemBytes, stream,
                          node.kernelParams, nullptr);
  }

  CUDA_KERNEL_NODE_PARAMS node{};

 private:
  std::array<std::byte, 512> stack_;
  std::pmr::monotonic_buffer_resource resource_{stack_.data(), stack_.size()};
  std::pmr::vector<void*> slots_;
};

}  // namespace stoker::backend::cuda
