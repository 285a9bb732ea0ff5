#pragma once

#include <memory>

#include "backend/sycl/api.hpp"
#include "backend/virtual_memory.hpp"

namespace stoker::backend::dpcpp {

/// Through sycl_ext_oneapi_virtual_mem. Null if the device lacks that.
std::unique_ptr<VirtualMemory> make_virtual_memory(const sycl::context& context,
                                                   const sycl::device& device);

}  // namespace stoker::backend::dpcpp
