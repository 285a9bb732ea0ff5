#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stoker/source.hpp"

namespace stoker {

/// One reason why a source would not build, or why one of its kernels could not run.
struct Diagnostic {
  std::string file;
  std::size_t line = 0;  ///< 0 if the compiler names none
  std::string message;
};

/// What one kernel would use on the target. A figure is empty where the compiler does not tell it.
struct CheckedKernel {
  std::string name;
  bool ok = true;
  std::optional<std::size_t> registers{};
  std::optional<std::size_t> local_memory_bytes{};    ///< of a group, without `local` arguments
  std::optional<std::size_t> private_memory_bytes{};  ///< of an item: its stack and spills
};

/// What `check_build` found.
struct BuildCheck {
  std::string target;    ///< with its architecture, as in `cuda:80`
  std::string compiler;  ///< its name and version
  std::vector<Diagnostic> errors{};
  std::vector<CheckedKernel> kernels{};  ///< none if the source does not compile
  std::string log{};                     ///< all that the compiler said

  /// Whether the source built, and all its kernels could run on the target.
  [[nodiscard]] bool ok() const { return errors.empty(); }
};

/// Compiles a source for a GPU that need not be there, and runs nothing. It uses no driver and no
/// cache, and may be called from several threads at once.
///
///     const auto result = stoker::check_build(stoker::Source::from_file("blur.cl"), "amd");
///     if (!result.ok()) std::cerr << result.log;
///
/// `target` is `cuda`, `amd` or `intel`, with an architecture after a colon or with none.
/// `compiler_options` go to NVRTC, Clang or ocloc's OpenCL compiler, after Stoker's own.
///
/// What is wrong with the source is in the result. A target that is misspelled throws
/// InvalidArgument, and a missing compiler throws Error with the package to install.
STOKER_API BuildCheck check_build(const Source& source, std::string_view target,
                                  const BuildOptions& options = {},
                                  const std::vector<std::string>& compiler_options = {});

}  // namespace stoker
