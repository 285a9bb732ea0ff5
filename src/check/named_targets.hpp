#pragma once

#include <string>
#include <string_view>

#include "check/offline_compiler.hpp"

namespace stoker::offline {

struct NamedTarget {
  std::string name;  ///< with its architecture
  const Compiler& compiler;
};

/// From `cuda`, `amd:gfx1030` and the like. A compiler is found once, and lives as long as the
/// process. Throws InvalidArgument for any other text, and Error if the compiler is missing.
NamedTarget look_up_target(std::string_view text);

}  // namespace stoker::offline
