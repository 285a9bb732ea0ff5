#pragma once

#include <memory>

#include "backend/opencl/program.hpp"

namespace stoker::backend::opencl {

/// Takes over one reference to `queue`.
std::unique_ptr<Queue> make_queue(const DeviceContext& owner, cl_command_queue queue);

/// Takes over one reference to `event`.
EventPointer make_event(const DeviceContext& owner, cl_event event);

}  // namespace stoker::backend::opencl
