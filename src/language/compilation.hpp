#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "stoker/source.hpp"

namespace stoker::language {

/// What a vendor's compiler is given.
struct Compilation {
  std::string text;
  Math math = Math::standard;
  /// Only for text that Stoker has not preprocessed.
  std::vector<std::filesystem::path> include_dirs{};
  bool as_written = false;
};

}  // namespace stoker::language
