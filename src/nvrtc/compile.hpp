#pragma once

#include <span>
#include <string>

#include "language/compilation.hpp"
#include "nvrtc/plan.hpp"

namespace stoker::nvrtc {

struct Compiled {
  std::string image;           ///< a cubin or PTX, for cuModuleLoadData
  std::string declarations{};  ///< of source compiled as written, for Module::declarations
  std::string log{};
};

/// Loads the plan's NVRTC if this is its first use. Throws BuildError with the log, or DeviceError
/// with the plan's message if it has no NVRTC.
Compiled compile(const language::Compilation& compilation, const Plan& plan,
                 std::span<const std::string> more_options = {});

}  // namespace stoker::nvrtc
