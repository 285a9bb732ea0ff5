#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "stoker/detail/forward.hpp"
#include "stoker/range.hpp"

namespace stoker {

/// The six types of image. A kernel's parameter for one has the same name, with `_t`.
enum class ImageType { image1d, image1d_array, image1d_buffer, image2d, image2d_array, image3d };

/// The channels of a pixel, as they lie in memory. The values are OpenCL's `CL_R` and so on.
enum class ChannelOrder : std::uint16_t { r = 0x10B0, rg = 0x10B2, rgba = 0x10B5, bgra = 0x10B6 };

/// How a channel is stored. A kernel sees `unorm` as a float from 0 to 1, and `snorm` as one from
/// -1 to 1. The values are OpenCL's `CL_SNORM_INT8` and so on.
enum class ChannelType : std::uint16_t {
  snorm8 = 0x10D0,
  snorm16,
  unorm8,
  unorm16,
  int8 = 0x10D7,
  int16,
  int32,
  uint8,
  uint16,
  uint32,
  float16,
  float32,
};

/// The channels of each pixel, and how they are stored.
struct ImageFormat {
  ChannelOrder order = ChannelOrder::rgba;
  ChannelType channel_type = ChannelType::float32;
};

/// What a read outside the image gives. `clamp` gives the border, which is 0 in every stored
/// channel, and with `none` the result is undefined.
enum class Addressing { none, clamp_to_edge, clamp, repeat, mirrored_repeat };

/// Whether a read takes the nearest pixel, or blends those around it.
enum class Filter { nearest, linear };

/// The argument for a `sampler_t` parameter.
struct Sampler {
  Addressing addressing = Addressing::clamp_to_edge;
  Filter filter = Filter::nearest;
  /// Coordinates run from 0 to 1, and not over the pixels. Both ways to repeat need this.
  bool normalized = false;
};

namespace detail {
struct ImageState;
}  // namespace detail

/// Pixels on a device, for a kernel's image parameter. A cheap handle, safe to share between
/// threads. Dropping the last handle is safe while queued work uses the image.
///
///     Image image = queue.allocate_image(ImageType::image2d, {640, 480});  // RGBA floats
///     queue.upload(pixels, image);
///     queue.launch(blur, {640, 480}, image, Sampler{.filter = Filter::linear}, blurred);
///     std::vector<float> result = queue.download<float>(blurred);
class STOKER_API Image {
 public:
  /// Its number of dimensions, and whether it has layers.
  [[nodiscard]] ImageType type() const;
  /// Its size in pixels, with the width first. An array's last size counts its layers.
  [[nodiscard]] const Range& size() const;
  /// The channels of its pixels.
  [[nodiscard]] ImageFormat format() const;
  /// The bytes of all its pixels, row after row with no gaps, which is how they are copied.
  [[nodiscard]] std::size_t size_bytes() const;

 private:
  friend detail::Access;
  explicit Image(std::shared_ptr<const detail::ImageState> state) : state_(std::move(state)) {}
  std::shared_ptr<const detail::ImageState> state_;
};

}  // namespace stoker
