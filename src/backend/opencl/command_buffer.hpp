#pragma once

#include <memory>

#include "backend/graphs.hpp"
#include "backend/opencl/program.hpp"

namespace stoker::backend::opencl {

/// Graphs through cl_khr_command_buffer. Null if the driver lacks that, or cannot take a command
/// buffer again while it still runs.
std::unique_ptr<Graphs> make_command_buffers(const DeviceContext& owner, cl_command_queue queue);

}  // namespace stoker::backend::opencl
