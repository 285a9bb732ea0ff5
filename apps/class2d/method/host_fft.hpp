#pragma once

#include <complex>
#include <span>
#include <vector>

namespace stoker::class2d {

using Complex = std::complex<float>;

/// Fourier transforms of real, square images on the host, for the few that are not worth a trip to
/// the device. The side is even. Neither direction is scaled, and a transform has `side` rows of
/// `side / 2 + 1` points, as from `numpy.fft.rfft2`. Threads may share one.
///
/// It is not a library's because FFTW is under the GPL, and `stoker::fft` needs a device, a
/// vendor's library and a wait for each image.
class HostFft {
 public:
  explicit HostFft(int side);

  [[nodiscard]] std::vector<Complex> forward(std::span<const float> image) const;
  [[nodiscard]] std::vector<float> backward(std::vector<Complex> transform) const;

 private:
  /// Transforms every column in place.
  void along_y(std::span<Complex> transform, bool is_inverse) const;

  std::size_t side_, width_;
  std::vector<Complex> roots_;  ///< exp(-2 pi i k / side)
};

}  // namespace stoker::class2d
