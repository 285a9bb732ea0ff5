#include "algorithm/libraries/fft_request.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/text.hpp"

namespace stoker::algorithm::libraries {
namespace {

constexpr std::size_t kMostTransformedAxes = 3;

[[noreturn]] void refuse_fft(std::string_view function, std::string_view why) {
  throw InvalidArgument(fmt::format("{}: {}", function, why));
}

bool take_prefix(std::string_view& name, char letter) {
  const bool has_it = name.starts_with(letter);
  if (has_it) name.remove_prefix(1);
  return has_it;
}

/// `family` is `fft`, `fft2` or `fftn`.
std::vector<std::size_t> chosen_axes(std::string_view function, std::string_view family,
                                     std::size_t rank, const fft::Options& options) {
  std::size_t count = options.axes.size();
  if (count == 0 && family != "fftn") count = family == "fft" ? 1 : 2;
  if (count == 0) count = options.lengths.empty() ? rank : options.lengths.size();
  if (family == "fft" && count != 1) refuse_fft(function, "it takes one axis");
  if (count == 0 || count > rank)
    refuse_fft(function, fmt::format("`x` has {} dimensions, which are too few", rank));
  if (count > kMostTransformedAxes) {
    refuse_fft(function,
               fmt::format("a transform has at most three axes, not {}; choose `axes`", count));
  }
  if (!options.lengths.empty() && options.lengths.size() != count) {
    refuse_fft(function,
               fmt::format("there are {} lengths for {} axes", options.lengths.size(), count));
  }

  std::vector<std::size_t> axes;
  const auto dimensions = static_cast<std::int64_t>(rank);
  for (std::size_t at = 0; at < count; ++at) {
    const std::int64_t given =
        options.axes.empty() ? -static_cast<std::int64_t>(count - at) : options.axes[at];
    if (given < -dimensions || given >= dimensions)
      refuse_fft(function, fmt::format("`x` has {} dimensions, so it has no axis {}", rank, given));
    const auto axis = static_cast<std::size_t>(given < 0 ? given + dimensions : given);
    if (std::ranges::count(axes, axis) != 0)
      refuse_fft(function, fmt::format("`axes` names axis {} twice", axis));
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace

FftRequest::FftRequest(std::string_view function, const fft::Shape& shape,
                       const fft::Options& options)
    : input(shape), result(shape) {
  std::string_view family = function;
  is_inverse = take_prefix(family, 'i');
  is_real = take_prefix(family, 'r');
  if (!one_of(family, {"fft", "fft2", "fftn"})) refuse_fft(function, "there is no such transform");

  const std::vector<std::size_t> chosen = chosen_axes(function, family, shape.size(), options);
  double points = 1;
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    const std::size_t index = chosen[at];
    const bool is_halved = is_real && at + 1 == chosen.size();
    std::size_t length = shape[index];
    if (is_halved && is_inverse) length = length == 0 ? 0 : 2 * (length - 1);
    if (!options.lengths.empty()) length = options.lengths[at];
    if (length == 0) {
      refuse_fft(function, fmt::format("the transform along axis {} has no points; give it a "
                                       "length of 1 or more",
                                       index));
    }
    result[index] = is_halved && !is_inverse ? length / 2 + 1 : length;
    axes.push_back({index, length});
    points *= static_cast<double>(length);
  }
  std::ranges::sort(axes.begin(), axes.end() - (is_real ? 1 : 0), {}, &Axis::index);

  if (options.norm == fft::Norm::ortho) factor = 1 / std::sqrt(points);
  if (options.norm == (is_inverse ? fft::Norm::backward : fft::Norm::forward)) factor = 1 / points;
}

std::size_t element_count(std::string_view function, std::span<const std::size_t> sizes) {
  if (std::ranges::count(sizes, 0) != 0) return 0;
  // Counts of parts and of bytes, and the padding of a half spectrum, must not overflow either.
  constexpr std::size_t kMost = SIZE_MAX / 64;
  std::size_t count = 1;
  for (const std::size_t size : sizes) {
    if (size > kMost / count)
      refuse_fft(function, fmt::format("the shape ({}) is too large", fmt::join(sizes, ", ")));
    count *= size;
  }
  return count;
}

}  // namespace stoker::algorithm::libraries
