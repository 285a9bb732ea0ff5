#pragma once

#include "device/tables.hpp"

namespace stoker::class2d {

/// Fourier transforms of images, in one of the two forms that `transform_at` of spectra.cl reads.
/// Two matrix products are the faster way for a small box, and the library's FFT for a large one.
class Spectra {
 public:
  /// Both must outlive it.
  Spectra(const Kernels& kernels, const Tables& tables);

  [[nodiscard]] bool are_from_fft() const { return images_together_ != 0; }
  /// How many images the input of `of` must have room for. It may read the further ones.
  [[nodiscard]] std::size_t room_for(std::size_t count) const;
  /// The products give only the first `waves` along each axis.
  [[nodiscard]] Buffer<float> of(const View<float>& images, std::size_t count,
                                 std::size_t waves) const;

 private:
  [[nodiscard]] Buffer<float> by_products(const View<float>& images, std::size_t count,
                                          std::size_t waves) const;
  [[nodiscard]] Buffer<float> by_fft(const View<float>& images, std::size_t count) const;

  const Kernels& kernels_;
  const Tables& tables_;
  /// The library may round otherwise for another count, so each of its calls takes just so many.
  std::size_t images_together_ = 0;
};

}  // namespace stoker::class2d
