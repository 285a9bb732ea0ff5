#pragma once

#include <memory>
#include <string>

#include "device/queue/submission.hpp"
#include "stoker/argument.hpp"
#include "stoker/buffer.hpp"
#include "stoker/image.hpp"

namespace stoker::detail {

/// The pixels are in one of two places. A back end with the Images ability keeps them in its
/// driver's image. For a target whose kernels sample in software, they are in pooled memory.
struct ImageState {
  ImageState(DeviceState& its_device, const backend::ImageLayout& its_layout, std::size_t its_bytes)
      : device(its_device), layout(its_layout), bytes(its_bytes) {}
  ImageState(const ImageState&) = delete;
  ImageState& operator=(const ImageState&) = delete;
  ~ImageState();

  DeviceState& device;
  const backend::ImageLayout layout;
  const std::size_t bytes;
  std::unique_ptr<backend::Image> native;
  Buffer<char> pooled;
};

/// As a kernel spells it, such as `image2d_t`.
std::string_view name_of(ImageType type);

/// For an argument of that form.
Sampler sampler_in(const ArgumentState& argument);

/// The bytes that a kernel's image parameter takes. The image's use is noted in `submission`.
std::string kernel_value(const ImageState& image, Submission& submission);

/// The bytes that a kernel's `sampler_t` parameter takes.
std::string kernel_value(const Sampler& sampler, DeviceState& device);

}  // namespace stoker::detail
