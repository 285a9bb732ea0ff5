#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

/// An array of bytes in the IDX format of the MNIST data sets, as rows of equal width.
struct IdxRows {
  std::size_t count = 0;
  std::size_t width = 1;
  std::vector<std::uint8_t> bytes;
};

/// Reads `path`, or else `path` with .gz added. Either may be gzipped.
IdxRows read_idx(const std::filesystem::path& path);
