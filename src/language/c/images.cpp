#include "language/c/images.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace stoker::language::c {
namespace {

constexpr std::array kImageHandles{Handle::image1d, Handle::image1d_array, Handle::image1d_buffer,
                                   Handle::image2d, Handle::image2d_array, Handle::image3d};

/// Three coordinates are given as four.
Type coordinates_of(Handle image, Scalar scalar) {
  const std::size_t count = axes_of(image) + (has_layers(image) ? 1 : 0);
  return number(scalar, count == 3 ? 4 : count);
}

/// The lanes of the colour of `prefix` with the suffix `f`, `i` or `ui`.
std::optional<Scalar> colour_of(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  if (name == "f") return Scalar::f32;
  if (name == "i") return Scalar::i32;
  return name == "ui" ? std::optional(Scalar::u32) : std::nullopt;
}

/// The answer's type, if `name` is a query that this type of image answers.
std::optional<Type> query_result(std::string_view name, Handle image) {
  const std::size_t axes = axes_of(image);
  if (name == "get_image_dim" && axes > 1) return number(Scalar::i32, axes == 3 ? 4 : 2);
  if (name == "get_image_array_size" && has_layers(image)) return number(Scalar::u64);
  const bool gives_int =
      one_of(name, {"get_image_width", "get_image_channel_order", "get_image_channel_data_type"}) ||
      (name == "get_image_height" && axes > 1) || (name == "get_image_depth" && axes == 3);
  return gives_int ? std::optional(number(Scalar::i32)) : std::nullopt;
}

}  // namespace

std::vector<Candidate> image_overloads(std::string_view name) {
  std::vector<Candidate> candidates;
  const auto add = [&](Type result, std::vector<Type> parameters) {
    const std::size_t count = parameters.size();
    // No call has bool as its arguments' common type, so one that is ambiguous stays so.
    candidates.push_back({.result = std::move(result),
                          .parameters = std::move(parameters),
                          .operation = std::string(name),
                          .element = Scalar::boolean,
                          .is_generic = std::vector<bool>(count)});
  };
  for (const Handle image : kImageHandles) {
    const Type readable = handle_type(image);
    const Type writable = handle_type(image, ImageAccess::write_only);
    const Type pixel = coordinates_of(image, Scalar::i32);
    if (const auto read = colour_of(name, "read_image")) {
      add(number(*read, 4), {readable, pixel});
      if (image == Handle::image1d_buffer) continue;
      for (const Type& point : {pixel, coordinates_of(image, Scalar::f32)})
        add(number(*read, 4), {readable, handle_type(Handle::sampler), point});
    } else if (const auto written = colour_of(name, "write_image")) {
      add({}, {writable, pixel, number(*written, 4)});
    } else if (const auto answer = query_result(name, image)) {
      add(*answer, {readable});
      add(*answer, {writable});
    }
  }
  return candidates;
}

std::optional<int> image_constant(std::string_view name) {
  /// Constants whose values rise in equal steps.
  struct Run {
    std::string_view prefix;
    std::string_view names;
    int first;
    int step;
  };
  static constexpr auto kRuns = std::to_array<Run>({
      {"CLK_NORMALIZED_COORDS_", "FALSE TRUE", 0, 1},
      {"CLK_ADDRESS_", "NONE CLAMP_TO_EDGE CLAMP REPEAT MIRRORED_REPEAT", 0, 2},
      {"CLK_FILTER_", "NEAREST LINEAR", 0x10, 0x10},
      {"CLK_", "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx", 0x10B0, 1},
      {"CLK_",
       "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 "
       "UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 "
       "UNSIGNED_INT32 HALF_FLOAT FLOAT",
       0x10D0, 1},
  });
  for (const Run& run : kRuns) {
    if (!name.starts_with(run.prefix)) continue;
    int value = run.first;
    for (const std::string_view one : split(run.names, ' ')) {
      if (one == name.substr(run.prefix.size())) return value;
      value += run.step;
    }
  }
  return std::nullopt;
}

}  // namespace stoker::language::c
