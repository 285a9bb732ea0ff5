#pragma once

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "backend/opencl/program.hpp"

namespace stoker::backend::opencl {

struct ClKernel : Kernel {
  OwnedKernel handle;
  /// A cl_kernel holds its arguments, so setting them and enqueuing must be one step.
  std::mutex mutex;
  /// What each argument was last set to, while DeviceContext::releases had this value. An unchanged
  /// one costs no call.
  std::vector<std::string> last_values;
  std::size_t releases = 0;
};

/// A launch in the form that the driver takes. While this lives, the kernel has its arguments.
class KernelCall {
 public:
  KernelCall(const DeviceContext& owner, Kernel& kernel, const Launch& launch);

  [[nodiscard]] cl_kernel handle() const { return kernel_.handle.get(); }

  cl_uint dimensions;
  std::array<std::size_t, 3> items{};

 private:
  cl_int set_argument(cl_uint index, const Value& value);

  const DeviceContext& owner_;
  ClKernel& kernel_;
  std::vector<Owned<cl_mem, clReleaseMemObject>> sub_buffers_;
  std::lock_guard<std::mutex> lock_;
};

}  // namespace stoker::backend::opencl
