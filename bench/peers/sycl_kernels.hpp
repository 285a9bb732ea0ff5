#pragma once

#include <map>
#include <span>
#include <string>
#include <sycl/sycl.hpp>

namespace stoker::bench {

/// Launches a kernel that takes buffers and then one float.
using SyclLauncher = void(sycl::queue& queue, sycl::nd_range<1> items,
                          std::span<void* const> buffers, float value);

/// What the module of compiled SYCL kernels exports as `stoker_peer`.
using SyclKernels = std::map<std::string, SyclLauncher*>;

}  // namespace stoker::bench
