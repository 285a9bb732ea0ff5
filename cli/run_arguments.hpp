#pragma once

#include <optional>
#include <string>

#include "npy.hpp"
#include "options.hpp"

namespace stoker::cli {

/// One `--arg`.
struct RunArgument {
  /// Reads no file. Throws UsageError.
  explicit RunArgument(std::string its_text);

  /// Reads the input file, if there is one.
  void load();
  /// Throws if the kernel would read the array's numbers as numbers of another type.
  void check_against(const Parameter& parameter) const;
  /// An output alone starts as zeros. Empty for all but arrays.
  [[nodiscard]] Buffer<char> to_device(const Queue& queue) const;

  std::string text;
  std::string input;
  std::string output;
  std::optional<Array> array;     ///< for an output alone, it has no bytes until the kernel has run
  std::optional<Argument> value;  ///< for all but arrays
};

}  // namespace stoker::cli
