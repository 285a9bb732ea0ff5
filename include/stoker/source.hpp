#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "stoker/detail/export.hpp"

namespace stoker {

/// What a source is written in.
enum class Language {
  portable,  ///< OpenCL C 1.2 with Stoker's built-in header
  cuda,      ///< CUDA C++, for the CUDA back end alone
};

/// The text of one or more kernels.
struct STOKER_API Source {
  std::string text;
  /// Names the source in errors. If it is a path, `#include "..."` looks beside it first.
  std::string name = "source";
  Language language = Language::portable;

  /// Reads a file. One whose name ends in .cu is CUDA C++.
  static Source from_file(const std::filesystem::path& path);
};

/// How closely a kernel's floating-point arithmetic follows its source.
enum class Math {
  standard,  ///< OpenCL's accuracy; a multiply and an add may be fused
  strict,    ///< no fusing, and correctly rounded division and square root, or the build fails
  fast,      ///< the compiler's approximate forms
};

/// What a source is built with. Each combination is cached by itself.
struct BuildOptions {
  /// Macro names and their text. The text reaches the preprocessor, never a command line.
  std::map<std::string, std::string> defines{};
  std::vector<std::filesystem::path> include_dirs{};
  Math math = Math::standard;
};

}  // namespace stoker
