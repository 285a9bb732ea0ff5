#pragma once

#include <array>
#include <span>
#include <vector>

#include "method/host_fft.hpp"

namespace stoker::class2d {

/// Takes images to another grid, on the host. Threads may share one.
class Resampler {
 public:
  /// `steps` is the matrix, by rows, that takes a new pixel to its place among the old ones, both
  /// counted from the middle of the box. Waves above `highest`, in cycles for each old pixel, are
  /// removed. Values are multiplied by `gain`, and are 0 outside the old box.
  Resampler(std::size_t old_box, std::size_t new_box, const std::array<double, 4>& steps,
            double highest, double gain);

  void operator()(std::span<const float> image, std::span<float> result) const;

 private:
  /// The weights of a cubic B-spline through the image, on a grid of `side_` knots along each axis,
  /// with margins.
  [[nodiscard]] std::vector<float> spline_of(std::span<const float> image) const;

  int old_box_, new_box_, side_;
  std::array<double, 4> steps_;
  HostFft old_fft_, spline_fft_;
  std::vector<float> filter_;  ///< by the point of the old image's transform
};

}  // namespace stoker::class2d
