#pragma once

#include <map>
#include <string>

#include "stoker/device.hpp"

namespace stoker {

/// All that another process needs to build a program again, on any device.
struct Recipe {
  Source source;
  BuildOptions options;
  /// Each path that an #include looked at, with a hash of its contents, or "" if it was absent.
  std::map<std::string, std::string> included;
};

/// Waits for the build, and throws if it failed. The paths do not depend on the working folder.
STOKER_API Recipe recipe_of(const Program& program);
/// Starts the build. Throws Error if an included file is not as the recipe's own build found it.
STOKER_API Program build_again(const Device& device, const Recipe& recipe);

}  // namespace stoker
