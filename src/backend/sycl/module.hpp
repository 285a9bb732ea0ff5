#pragma once

#include <memory>
#include <string>

#include "backend/opencl/program.hpp"
#include "backend/sycl/api.hpp"

/// Both kinds of module give a SyclKernel. `name` is the device's, and must outlive the module.
namespace stoker::backend::dpcpp {

std::shared_ptr<Module> module_from_opencl(opencl::Program program, const sycl::context& context,
                                           const std::string& name);

/// Built by DPC++'s kernel compiler. That gives no binary back, so what is cached is its `input`: a
/// line of options, then the text.
std::shared_ptr<Module> module_from_source(std::string input, const sycl::context& context,
                                           const sycl::device& device, const std::string& name);

}  // namespace stoker::backend::dpcpp
