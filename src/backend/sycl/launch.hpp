#pragma once

#include "backend/sycl/api.hpp"

namespace stoker::backend::dpcpp {

/// Makes the launch the command of `handler`. The kernel is a SyclKernel.
void describe_launch(sycl::handler& handler, Kernel& kernel, const Launch& launch);

}  // namespace stoker::backend::dpcpp
