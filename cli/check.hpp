#pragma once

#include <string>
#include <vector>

#include "options.hpp"

namespace stoker::cli {

struct CheckOptions {
  std::vector<std::string> files;
  std::vector<std::string> targets;
  std::vector<std::string> compiler_options;
  bool shows_log = false;
};

/// Prints what each file gives on each target, and throws if any fails.
void check_files(const CommonOptions& common, const SourceOptions& source,
                 const CheckOptions& options);

}  // namespace stoker::cli
