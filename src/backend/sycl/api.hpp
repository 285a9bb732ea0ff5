#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>
#include <sycl/sycl.hpp>

#include "backend/backend.hpp"
#include "backend/opencl/api.hpp"

namespace stoker::backend::dpcpp {

namespace experimental = sycl::ext::oneapi::experimental;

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

inline bool runs_on_opencl(const sycl::device& device) {
  return device.get_backend() == sycl::backend::opencl;
}

/// An in-order queue whose asynchronous errors come out of the next wait.
inline sycl::queue in_order_queue(const sycl::context& context, const sycl::device& device,
                                  bool profiled) {
  const auto rethrow = [](const sycl::exception_list& errors) {
    for (const auto& error : errors) std::rethrow_exception(error);
  };
  using sycl::property::queue::enable_profiling;
  using sycl::property::queue::in_order;
  return {context, device, rethrow,
          profiled && device.has(sycl::aspect::queue_profiling)
              ? sycl::property_list{in_order(), enable_profiling()}
              : sycl::property_list{in_order()}};
}

/// Holds back the queue's later work, and not the caller, until `event` is done. With a wait list
/// alone, DPC++ blocks the caller while the event's command waits for a host task.
inline void follow(sycl::queue& queue, const sycl::event& event, const std::string& device) {
  translated("a barrier", device, [&] {
    queue.submit([&](sycl::handler& handler) {
      handler.depends_on(event);
      handler.ext_oneapi_barrier({event});
    });
  });
}

/// SYCL does not tell when a graph of the program's is gone, so the pool could not keep its memory.
inline void refuse_recording(const sycl::queue& queue) {
  if (queue.ext_oneapi_get_state() != experimental::queue_state::recording) return;
  throw InvalidArgument(
      "Stoker cannot put work on a SYCL queue that is recording a graph; use Queue::capture");
}

struct SyclKernel : Kernel {
  explicit SyclKernel(sycl::kernel kernel) : handle(std::move(kernel)) {}
  sycl::kernel handle;
};

}  // namespace stoker::backend::dpcpp
