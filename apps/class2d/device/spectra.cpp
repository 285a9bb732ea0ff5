#include "device/spectra.hpp"

#include <fmt/format.h>

#include <atomic>

namespace stoker::class2d {
namespace {

/// Up to this box the products are as fast, and there is no library to load.
constexpr std::size_t kLargestBoxForProducts = 192;

}  // namespace

Spectra::Spectra(const Kernels& kernels, const Tables& tables)
    : kernels_(kernels), tables_(tables) {
  static std::atomic<bool> has_library{true};
  const std::size_t box = tables.sizes.box, pitch = tables.sizes.pitch;
  if (box <= kLargestBoxForProducts || !has_library) return;
  constexpr std::size_t kPixelsToFillAGpu = 1U << 22;
  const bool is_cpu = kernels.queue.device().info().kind == DeviceKind::cpu;
  images_together_ = divide_up(is_cpu ? kPixelsToFillAGpu / 16 : kPixelsToFillAGpu, box * box);
  try {
    const Buffer<float> zeros = kernels.queue.allocate<float>(images_together_ * pitch * pitch);
    kernels.queue.fill(zeros, 0);
    static_cast<void>(by_fft(zeros, images_together_));
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    fmt::print(stderr, "Note: a box this large is slower without an FFT: {}\n", error.what());
    has_library = false;
    images_together_ = 0;
  }
}

std::size_t Spectra::room_for(std::size_t count) const {
  return are_from_fft() ? round_up(count, images_together_) : count;
}

Buffer<float> Spectra::of(const View<float>& images, std::size_t count, std::size_t waves) const {
  return are_from_fft() ? by_fft(images, room_for(count)) : by_products(images, count, waves);
}

/// Along x and then along y.
Buffer<float> Spectra::by_products(const View<float>& images, std::size_t count,
                                   std::size_t waves) const {
  const std::size_t pitch = tables_.sizes.pitch;
  const Buffer<float> along_x = kernels_.operand(waves * count, pitch, "search");
  kernels_.multiply(tables_.basis, waves, images, count * pitch, pitch, along_x);
  Buffer<float> both = kernels_.queue.allocate<float>(waves * count * waves, {"search"});
  kernels_.multiply(along_x, waves * count, tables_.basis, waves, pitch, both);
  return both;
}

Buffer<float> Spectra::by_fft(const View<float>& images, std::size_t count) const {
  const std::size_t box = tables_.sizes.box, pitch = tables_.sizes.pitch;
  const std::size_t floats_in = pitch * pitch, floats_out = 2 * box * (box / 2 + 1);
  Buffer<float> all = kernels_.queue.allocate<float>(count * floats_out, {"search"});
  for (std::size_t first = 0; first < count; first += images_together_) {
    fft::rfft2(kernels_.queue, images.slice(first * floats_in, images_together_ * floats_in),
               {all.slice(first * floats_out, images_together_ * floats_out), true},
               {images_together_, pitch, pitch}, {.lengths = {box, box}});
  }
  return all;
}

}  // namespace stoker::class2d
