#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "scratch_folder.hpp"

/// What each fuzz target defines. It catches stoker::Error and nothing else, and returns 0.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace fuzz {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// A folder of this process's own, which is removed at exit.
inline const std::filesystem::path& folder() {
  static const ScratchFolder scratch;
  return scratch.path;
}

/// Writes `bytes` to the file `name` in that folder, for a reader that takes a path.
inline std::filesystem::path as_file(std::string_view bytes, std::string_view name) {
  std::filesystem::path path = folder() / name;
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

/// Counts the input as a failure unless `holds`.
inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "it is not true that %s\n", what);
  std::abort();
}

}  // namespace fuzz
