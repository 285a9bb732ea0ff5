#include "method/accuracy.hpp"

#include <cmath>

namespace stoker::class2d {
namespace {

/// How fast the image changes as it turns about its middle, for each radian.
std::vector<float> rate_of_turning(std::span<const float> image, int box) {
  std::vector<float> rates(image.size());
  const auto slope = [&](int at, int step) {
    return (8 * (image[at + step] - image[at - step]) - image[at + 2 * step] +
            image[at - 2 * step]) /
           12;
  };
  const int middle = box / 2;
  for (int y = 2; y < box - 2; ++y) {
    for (int x = 2; x < box - 2; ++x) {
      const int at = y * box + x;
      rates[at] = static_cast<float>(x - middle) * slope(at, box) -
                  static_cast<float>(y - middle) * slope(at, 1);
    }
  }
  return rates;
}

}  // namespace

void estimate_accuracy(const Geometry& geometry, const Averages& averages,
                       const std::vector<double>& weights, Class& owner) {
  const std::vector<double> turning =
      averages.tau2_of(rate_of_turning(owner.average, static_cast<int>(geometry.box)));
  const double width = static_cast<double>(geometry.box) * geometry.pixel_size;
  // A small step costs the log-likelihood its square times one of these.
  double by_radian = 0, by_angstrom = 0;
  for (std::size_t shell = 1, last = owner.resolved_shell(); shell <= last; ++shell) {
    const double weight = 4 * weights[shell] * geometry.pixels_in(shell);
    const double wave = kTurn * static_cast<double>(shell) / width;
    by_radian += weight * turning[shell];
    by_angstrom += weight * owner.tau2[shell] * wave * wave / 2;
  }
  const double fall = std::log(100.0);
  owner.rotation_accuracy =
      by_radian > 0 ? std::min(std::sqrt(fall / by_radian) * 360 / kTurn, 180.0) : Class::kUnknown;
  owner.shift_accuracy =
      by_angstrom > 0 ? std::min(std::sqrt(fall / by_angstrom), width / 2) : Class::kUnknown;
}

}  // namespace stoker::class2d
