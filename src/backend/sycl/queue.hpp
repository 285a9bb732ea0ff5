#pragma once

#include <memory>
#include <string>

#include "backend/sycl/api.hpp"

/// Each of these queues has a `sycl::queue*` as its native handle. `device` must outlive it.
namespace stoker::backend::dpcpp {

/// Submits SYCL's own commands to an in-order queue.
std::unique_ptr<Queue> make_queue(sycl::queue queue, const std::string& device);

/// Keeps Stoker's commands in order with the program's on its out-of-order queue. They go to
/// `ordered`, a queue of the same context and device.
std::unique_ptr<Queue> make_out_of_order_queue(sycl::queue queue, std::unique_ptr<Queue> ordered,
                                               const std::string& device);

}  // namespace stoker::backend::dpcpp
