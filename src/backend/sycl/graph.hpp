#pragma once

#include <memory>
#include <string>

#include "backend/graphs.hpp"
#include "backend/sycl/api.hpp"

namespace stoker::backend::dpcpp {

/// Launches through sycl_ext_oneapi_graph. `device` must outlive it.
std::unique_ptr<Graph> make_graph(const sycl::queue& queue, const std::string& device);

}  // namespace stoker::backend::dpcpp
