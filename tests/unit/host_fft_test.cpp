#include "method/host_fft.hpp"

#include <gtest/gtest.h>

#include <numbers>
#include <random>

namespace stoker::class2d {
namespace {

/// By the definition, in double precision.
std::complex<double> fourier_point(const std::vector<float>& image, int side, int u, int v) {
  std::complex<double> sum;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x)
      sum += double{image[y * side + x]} *
             std::polar(1.0, -2 * std::numbers::pi * (u * x + v * y) / side);
  }
  return sum;
}

TEST(HostFft, AgreesWithTheDefinitionAndInvertsAtEverySide) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  for (int side = 2; side <= 100; side += 2) {
    // In every other image most rows are empty, as they are in a padded one.
    std::vector<float> image(static_cast<std::size_t>(side) * side);
    std::generate_n(image.begin(), side % 4 == 0 ? side * side : side,
                    [&] { return normal(random); });
    const HostFft fft(side);
    const std::vector<Complex> transform = fft.forward(image);
    const int width = side / 2 + 1;
    for (int trial = 0; trial < 8; ++trial) {
      const int u = trial < 2 ? trial * (width - 1) : static_cast<int>(random() % width);
      const int v = static_cast<int>(random() % side);
      const std::complex<double> found = transform[v * width + u];
      ASSERT_LT(std::abs(found - fourier_point(image, side, u, v)), 1e-5 * side) << side;
    }
    const std::vector<float> back = fft.backward(transform);
    for (std::size_t at = 0; at < image.size(); ++at)
      ASSERT_NEAR(back[at] / static_cast<float>(image.size()), image[at], 1e-5) << side;
  }
}

}  // namespace
}  // namespace stoker::class2d
