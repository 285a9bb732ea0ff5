#pragma once

#include <fmt/core.h>

#include <memory>
#include <string>
#include <sycl/sycl.hpp>

#include "backend/backend.hpp"
#include "backend/opencl/api.hpp"

namespace stoker::backend::dpcpp {

/// Runs `call`, and turns SYCL's exceptions into Stoker's.
template <class Call>
auto translated(const char* what, const std::string& device, const Call& call) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    const std::string message = fmt::format("{} failed on {}: {}", what, device, error.what());
    if (error.code() == sycl::errc::nd_range)
      throw InvalidArgument(message + "; try a smaller group");
    if (error.code() == sycl::errc::build) throw BuildError(error.what());
    throw DeviceError(message);
  }
}

struct SyclKernel : Kernel {
  explicit SyclKernel(sycl::kernel kernel) : handle(std::move(kernel)) {}
  sycl::kernel handle;
};

/// `device` must outlive the queue.
std::unique_ptr<Queue> make_queue(sycl::queue queue, const std::string& device);

}  // namespace stoker::backend::dpcpp
