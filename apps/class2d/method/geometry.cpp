#include "method/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace stoker::class2d {

int shell_of(double x, double y) { return static_cast<int>(std::lround(std::sqrt(x * x + y * y))); }

Geometry::Geometry(std::size_t its_box, double its_pixel_size, const Settings& settings)
    : box(its_box),
      pixel_size(its_pixel_size),
      diameter(settings.diameter > 0 ? settings.diameter
                                     : std::max(static_cast<double>(box) - 5, 1.0) * pixel_size) {
  constexpr double kEdge = layout::MASK_EDGE;
  const int half = static_cast<int>(box / 2);
  for (int y = -half; y < half; ++y) {
    for (int x = -half; x < half; ++x) {
      const double beyond = std::clamp(std::hypot(x, y) - diameter / (2 * pixel_size), 0.0, kEdge);
      mask.push_back(static_cast<float>((1 + std::cos(std::numbers::pi * beyond / kEdge)) / 2));
      outside_mask += 1 - mask.back();
    }
  }
  for (int x = 0; x <= half; ++x) {
    for (int y = x == 0 ? 0 : 1 - half; y <= half; ++y) {
      if (shell_of(x, y) <= half)
        pixels.push_back({static_cast<short>(x), static_cast<short>(y), shell_of(x, y)});
    }
  }
  std::ranges::stable_sort(pixels, {}, &layout::Pixel::shell);
  for (int shell = 0; shell <= half + 1; ++shell)
    shell_starts.push_back(std::ranges::lower_bound(pixels, shell, {}, &layout::Pixel::shell) -
                           pixels.begin());
  pixels.resize(round_up(pixels.size(), 16), {0, 0, half + 1});
}

std::size_t Geometry::shell_of_waves(double waves) const {
  const double widths = std::max(static_cast<double>(box) * pixel_size / diameter, 1.0);
  return static_cast<std::size_t>(
      std::min(std::round(waves * widths), static_cast<double>(shells() - 1)));
}

Sampling::Sampling(const Settings& settings, double perturbation)
    : angles(static_cast<std::size_t>(std::ceil(360 / settings.psi_step))),
      psi_step(360 / static_cast<double>(angles)),
      first_psi(perturbation * psi_step),
      quarter_psi(settings.oversampling * psi_step / 4),
      quarter_shift(static_cast<float>(settings.oversampling * settings.offset_step / 4)) {
  const int steps = static_cast<int>(settings.offset_range / settings.offset_step + 1e-6);
  const auto place = [&](int step) {
    return static_cast<float>((step + perturbation) * settings.offset_step);
  };
  for (int y = -steps; y <= steps; ++y) {
    for (int x = -steps; x <= steps; ++x) {
      if (std::hypot(x, y) * settings.offset_step <= settings.offset_range + 1e-6)
        shifts.push_back({place(x), place(y)});
    }
  }
}

std::array<float, 2> Sampling::shift(std::size_t coarse, std::size_t fine) const {
  const float x = fine % 2 == 0 ? quarter_shift : -quarter_shift;
  return {shifts[coarse][0] + x, shifts[coarse][1] + (fine % 4 < 2 ? x : -x)};
}

}  // namespace stoker::class2d
