#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "element_type.hpp"

namespace stoker::cli {

/// An array in C order and little-endian.
struct Array {
  ElementType type;
  std::vector<std::size_t> shape;
  std::string bytes;
};

/// Empty if it overflows.
std::optional<std::size_t> size_in_bytes(const ElementType& type,
                                         const std::vector<std::size_t>& shape);

/// Reads versions 1 to 3, in either byte order and either memory order.
Array read_npy(const std::filesystem::path& path);

/// What stands before the array's bytes in a .npy file.
std::string npy_header(const Array& array);

}  // namespace stoker::cli
