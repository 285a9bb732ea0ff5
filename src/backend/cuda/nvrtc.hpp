#pragma once

#include <string>

#include "backend/backend.hpp"

namespace stoker::backend::cuda {

struct Compiled {
  std::string cubin;
  std::string declarations{};  ///< of source compiled as written, for Module::declarations
};

/// It needs no GPU and no driver. NVRTC is large, so it is loaded only now.
Compiled compile(const Compilation& compilation, int architecture);

}  // namespace stoker::backend::cuda
