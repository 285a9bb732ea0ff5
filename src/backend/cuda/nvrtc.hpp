#pragma once

#include <string>

#include "backend/backend.hpp"

namespace stoker::backend::cuda {

/// What the front end writes for on a GPU of this architecture, such as 90.
language::Target target_for(int architecture);

/// Returns a cubin. It needs no GPU and no driver. NVRTC is large, so it is loaded only now.
std::string compile_cubin(const Compilation& compilation, int architecture);

}  // namespace stoker::backend::cuda
