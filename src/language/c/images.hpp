#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "language/c/overloads.hpp"

/// OpenCL C 1.2's built-in functions and constants for images.
namespace stoker::language::c {

/// Empty if no function of images has the name.
std::vector<Candidate> image_overloads(std::string_view name);

/// The value that Clang gives `CLK_RGBA`, `CLK_FILTER_LINEAR` and their kind.
std::optional<int> image_constant(std::string_view name);

}  // namespace stoker::language::c
