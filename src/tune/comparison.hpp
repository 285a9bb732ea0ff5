#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace stoker::tune {

/// Describes the first difference, if there is one. With `float_bytes`, floats may differ by
/// `tolerance` times the larger of the right value and the mean size of the right values.
std::optional<std::string> first_difference(std::span<const char> actual,
                                            std::span<const char> right, std::size_t float_bytes,
                                            double tolerance);

}  // namespace stoker::tune
