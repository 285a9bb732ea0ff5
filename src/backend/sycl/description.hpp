#pragma once

#include "backend/sycl/api.hpp"

namespace stoker::backend::dpcpp {

Description describe(const sycl::device& device);

/// As DeviceInfo has it. Empty if SYCL does not tell.
std::string uuid_of(const sycl::device& device);

}  // namespace stoker::backend::dpcpp
