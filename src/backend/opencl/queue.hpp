#pragma once

#include <memory>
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

/// Takes over one reference to `queue`.
std::unique_ptr<Queue> make_queue(const DeviceContext& owner, cl_command_queue queue);

/// Takes over one reference to `event`.
EventPointer make_event(const DeviceContext& owner, cl_event event);

}  // namespace stoker::backend::opencl
