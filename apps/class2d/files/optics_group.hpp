#pragma once

#include <array>

#include "files/mtf.hpp"
#include "method/aberrations.hpp"

namespace stoker::class2d {

using Matrix = std::array<double, 4>;  ///< 2 by 2, by rows
inline constexpr Matrix kIdentity{1, 0, 0, 1};

/// How the images of an optics group were made, beyond each one's CTF. The box of a group that no
/// particle uses is 0.
struct OpticsGroup {
  [[nodiscard]] bool is_magnified() const { return magnification != kIdentity; }

  /// A vector of the file's image, in the frame that has no anisotropic magnification.
  [[nodiscard]] std::array<double, 2> corrected(double x, double y) const {
    if (!is_magnified()) return {x, y};
    const auto [a, b, c, d] = magnification;
    const double determinant = a * d - b * c;
    return {(d * x - c * y) / determinant, (a * y - b * x) / determinant};
  }
  /// The inverse of `corrected`.
  [[nodiscard]] std::array<double, 2> as_recorded(double x, double y) const {
    if (!is_magnified()) return {x, y};
    const auto [a, b, c, d] = magnification;
    return {a * x + c * y, b * x + d * y};
  }

  std::size_t box = 0;
  double pixel_size = 0;  ///< in Å; exactly the set's, if it is within a rounding of that
  /// Takes a frequency of the file's image to the specimen's, which the CTF and `aberrations` take.
  Matrix magnification = kIdentity;
  Aberrations aberrations;
  Mtf mtf;
  bool is_premultiplied = false;  ///< each image has been multiplied by its CTF
};

}  // namespace stoker::class2d
