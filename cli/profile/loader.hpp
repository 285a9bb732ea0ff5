#pragma once

#include <filesystem>
#include <string>

#include "profile/program.hpp"

/// OpenCL loaders. Some, such as the one that ships with CUDA, load no layers.
namespace stoker::cli {

struct LoaderPlan {
  Variables variables;
  std::string notice;    ///< tells the user that the program gets another loader
  std::string obstacle;  ///< why the layer will not be loaded, and what to do
};

/// Gives `program` a loader that takes layers if its own does not: `chosen`, or else one that is
/// installed. Links to it are made in `folder`.
LoaderPlan plan_loader(const std::string& program, const std::string& chosen,
                       const std::filesystem::path& folder);

/// A list of paths in one of this process's variables, with `path` put first.
std::string with_first(const std::filesystem::path& path, const char* name);

}  // namespace stoker::cli
