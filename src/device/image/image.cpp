#include <fmt/format.h>

#include <array>
#include <cstring>

#include "base/process.hpp"
#include "device/image/image_state.hpp"
#include "device/queue/commands.hpp"
#include "language/images.hpp"
#include "stoker/queue.hpp"

namespace stoker {
namespace detail {
namespace {

constexpr AllocationOptions kImagePixels{.tag = "image"};
constexpr AllocationOptions kImageStaging{.tag = "stoker staging"};

struct ImageTypeFacts {
  std::string_view name;
  std::size_t dimensions;  ///< with that of an array's layers
};

const ImageTypeFacts& facts_of(ImageType type) {
  static constexpr std::array<ImageTypeFacts, 6> kFacts{{{"image1d_t", 1},
                                                         {"image1d_array_t", 2},
                                                         {"image1d_buffer_t", 1},
                                                         {"image2d_t", 2},
                                                         {"image2d_array_t", 3},
                                                         {"image3d_t", 3}}};
  const auto index = static_cast<std::size_t>(type);
  if (index >= kFacts.size()) throw InvalidArgument(fmt::format("{} is not an ImageType", index));
  return kFacts[index];
}

std::size_t channel_bytes(ChannelType type) {
  using enum ChannelType;
  if (type == snorm8 || type == unorm8 || type == int8 || type == uint8) return 1;
  if (type == snorm16 || type == unorm16 || type == int16 || type == uint16 || type == float16)
    return 2;
  if (type == int32 || type == uint32 || type == float32) return 4;
  throw InvalidArgument(fmt::format("{:#x} is not a ChannelType", static_cast<int>(type)));
}

std::size_t pixel_bytes(ImageFormat format) {
  using enum ChannelOrder;
  const std::size_t bytes = channel_bytes(format.channel_type);
  if (format.order == bgra && bytes != 1)
    throw InvalidArgument("an image in the order bgra must have channels of 8 bits");
  if (format.order == rgba || format.order == bgra) return 4 * bytes;
  if (format.order == rg) return 2 * bytes;
  if (format.order == r) return bytes;
  throw InvalidArgument(fmt::format("{:#x} is not a ChannelOrder", static_cast<int>(format.order)));
}

/// Throws for a layout that no device has.
std::size_t checked_bytes(const backend::ImageLayout& layout) {
  // Kernels count pixels along an axis in an int, and step one past the edge.
  constexpr std::size_t kMaxSize = std::size_t{1} << 30U;
  const auto& [name, dimensions] = facts_of(layout.type);
  if (layout.size.dimensions() != dimensions) {
    throw InvalidArgument(fmt::format("an {} has {} size{}, not {}", name, dimensions,
                                      dimensions == 1 ? "" : "s", layout.size.dimensions()));
  }
  std::size_t bytes = pixel_bytes(layout.format);
  for (const std::size_t size : layout.size.sizes()) {
    if (size == 0 || size > kMaxSize)
      throw InvalidArgument(fmt::format("an image's sizes run from 1 to 2^30, not to {}", size));
    if (__builtin_mul_overflow(bytes, size, &bytes))
      throw OutOfMemory("cannot allocate the image: its size overflows");
  }
  return bytes;
}

/// Stoker's own library does this for the dialect that has no images.
bool samples_in_software(const DeviceState& device) {
  const language::Target& target = device.description.target;
  return target.features.has_images && target.dialect == language::Dialect::cuda_cpp;
}

backend::Images& driver_images(DeviceState& device) {
  if (backend::Images* ability = device.open().context.images()) return *ability;
  throw InvalidArgument(fmt::format(
      "{} has no images or samplers; select a cuda: device, or an opencl: one that has them",
      device.id));
}

template <class T>
std::string bytes_of_value(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

void require_whole_image(const ImageState& image, const QueueState& queue, std::size_t bytes) {
  require_device(&image.device, &queue.device, "the image");
  if (bytes == image.bytes) return;
  throw InvalidArgument(fmt::format("the image has {} bytes, but the other side of the copy has {}",
                                    image.bytes, bytes));
}

}  // namespace

ImageState::~ImageState() {
  // The driver may no longer be called to release it.
  if (!process::drivers_usable()) static_cast<void>(native.release());
}

std::string_view name_of(ImageType type) { return facts_of(type).name; }

Sampler sampler_in(const ArgumentState& argument) {
  Sampler sampler;
  std::memcpy(&sampler, argument.value.data(), sizeof sampler);
  return sampler;
}

std::string kernel_value(const ImageState& image, Submission& submission) {
  if (image.native) return bytes_of_value(image.native->handle);
  const backend::ImageLayout& layout = image.layout;
  const auto size = [&](std::size_t axis) { return static_cast<std::int32_t>(layout.size[axis]); };
  return bytes_of_value(
      language::SoftwareImage{.pixels = submission.use(Access::memory(image.pooled)).address(),
                              .size = {size(0), size(1), size(2)},
                              .order = layout.format.order,
                              .channel_type = layout.format.channel_type});
}

std::string kernel_value(const Sampler& sampler, DeviceState& device) {
  if (samples_in_software(device)) return bytes_of_value(language::sampler_bits(sampler));
  return bytes_of_value(driver_images(device).sampler(sampler));
}

}  // namespace detail

using detail::Access;

ImageType Image::type() const { return state_->layout.type; }
const Range& Image::size() const { return state_->layout.size; }
ImageFormat Image::format() const { return state_->layout.format; }
std::size_t Image::size_bytes() const { return state_->bytes; }

bool Device::has_images() const {
  return detail::samples_in_software(*state_) || state_->open().context.images() != nullptr;
}

Image Queue::allocate_image(ImageType type, const Range& size, ImageFormat format,
                            Site site) const {
  process::require_drivers();
  detail::DeviceState& device = state_->device;
  const backend::ImageLayout layout{type, size, format};
  auto image = std::make_shared<detail::ImageState>(device, layout, detail::checked_bytes(layout));
  if (detail::samples_in_software(device)) {
    image->pooled = allocate<char>(image->bytes, detail::kImagePixels, site);
    return Access::make<Image>(std::move(image));
  }
  backend::Images& images = detail::driver_images(device);
  if (image->bytes <= device.info.max_allocation_bytes) {
    image->native = images.create(layout, image->bytes);
    // The driver's images are not in the pool, which may be holding the room that they need.
    if (!image->native && device.handle().pool().trim() != 0)
      image->native = images.create(layout, image->bytes);
  }
  if (!image->native) {
    throw OutOfMemory(
        fmt::format("{} has no room for an image of {} bytes", device.id, image->bytes));
  }
  return Access::make<Image>(std::move(image));
}

void Queue::write_image(const void* from, std::size_t bytes, const Image& to) const {
  const detail::ImageState& image = *Access::state(to);
  detail::require_whole_image(image, *state_, bytes);
  if (!image.native) return write(from, bytes, Access::memory(image.pooled));
  // By way of a buffer, the pixels take the same staged path as any upload.
  const Buffer<char> staging = allocate<char>(bytes, detail::kImageStaging);
  write(from, bytes, Access::memory(staging));
  copy(staging, to);
}

void Queue::read_image(const Image& from, void* to, std::size_t bytes) const {
  const detail::ImageState& image = *Access::state(from);
  detail::require_whole_image(image, *state_, bytes);
  if (!image.native) return read(Access::memory(image.pooled), to, bytes);
  const Buffer<char> staging = allocate<char>(bytes, detail::kImageStaging);
  copy(from, staging);
  read(Access::memory(staging), to, bytes);
}

void Queue::transfer_image(const Image& image, const detail::Memory& buffer, bool to_image) const {
  const detail::ImageState& held = *Access::state(image);
  detail::require_whole_image(held, *state_, buffer.bytes);
  if (!held.native) {
    const detail::Memory& pixels = Access::memory(held.pooled);
    return transfer(to_image ? buffer : pixels, MemoryKind::device, to_image ? pixels : buffer,
                    MemoryKind::device);
  }
  const auto copy = [image, to_image](const Queue& queue, std::span<const detail::Memory> buffers) {
    detail::Submission submission(*Access::state(queue));
    detail::QueueState& state = submission.queue;
    auto event = detail::driver_images(state.device)
                     .copy(*state.queue, *Access::state(image)->native, submission.use(buffers[0]),
                           to_image, submission.traces_device());
    if (submission.traces())
      state.trace({"copy", "copy", "bytes", image.size_bytes(), std::move(event)});
  };
  detail::submit(*this, detail::HostCall{{buffer}, copy});
}

}  // namespace stoker
