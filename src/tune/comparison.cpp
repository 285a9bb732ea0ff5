#include "tune/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace stoker::tune {
namespace {

template <class Float>
std::optional<std::string> compare(std::span<const char> actual, std::span<const char> right,
                                   double tolerance) {
  const auto element = [](std::span<const char> bytes, std::size_t at) {
    Float value;
    std::memcpy(&value, &bytes[at * sizeof value], sizeof value);
    return static_cast<double>(value);
  };
  const std::size_t count = right.size() / sizeof(Float);
  double scale = 0;
  for (std::size_t at = 0; at < count; ++at) {
    const double size = std::abs(element(right, at));
    if (std::isfinite(size)) scale += size / static_cast<double>(count);
  }
  for (std::size_t at = 0; at < count; ++at) {
    const double is = element(actual, at);
    const double should = element(right, at);
    const bool close = std::isfinite(should)
                           ? std::abs(is - should) <= tolerance * std::max(std::abs(should), scale)
                           : is == should || (std::isnan(is) && std::isnan(should));
    if (!close) return fmt::format("element {} is {:.9g}, not {:.9g}", at, is, should);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> first_difference(std::span<const char> actual,
                                            std::span<const char> right, std::size_t float_bytes,
                                            double tolerance) {
  if (right.empty() || std::memcmp(actual.data(), right.data(), right.size()) == 0)
    return std::nullopt;
  if (float_bytes == 2) return compare<_Float16>(actual, right, tolerance);
  if (float_bytes == 4) return compare<float>(actual, right, tolerance);
  if (float_bytes == 8) return compare<double>(actual, right, tolerance);
  return fmt::format("byte {} differs", std::ranges::mismatch(actual, right).in1 - actual.begin());
}

}  // namespace stoker::tune
