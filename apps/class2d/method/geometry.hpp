#pragma once

#include <array>
#include <numbers>

#include "counts.hpp"
#include "device/layout.hpp"
#include "method/state.hpp"

namespace stoker::class2d {

inline constexpr double kTurn = 2 * std::numbers::pi;

int shell_of(double x, double y);

/// The box, its mask, and the pixels of its transform's half-plane.
struct Geometry {
  Geometry(std::size_t its_box, double its_pixel_size, const Settings& settings);

  [[nodiscard]] std::size_t shells() const { return box / 2 + 1; }
  [[nodiscard]] double pixels_in(std::size_t shell) const {
    return shell_starts[shell + 1] - shell_starts[shell];
  }
  [[nodiscard]] double angstroms(std::size_t shell) const {
    return shell == 0 ? 999 : static_cast<double>(box) * pixel_size / static_cast<double>(shell);
  }
  /// The shell whose waves fit so many times across the mask.
  [[nodiscard]] std::size_t shell_of_waves(double waves) const;

  std::size_t box;
  double pixel_size, diameter;
  std::vector<float> mask;
  double outside_mask = 0;            ///< the sum of its complement
  std::vector<layout::Pixel> pixels;  ///< by shell, and padded
  std::vector<std::uint32_t> shell_starts;
};

/// The angles and shifts of one iteration.
struct Sampling {
  Sampling(const Settings& settings, double perturbation);

  /// In degrees. `fine` is that of a fine sample.
  [[nodiscard]] double psi(std::size_t angle, std::size_t fine) const {
    return psi(angle) + (fine / 4 == 0 ? -quarter_psi : quarter_psi);
  }
  [[nodiscard]] double psi(std::size_t angle) const {
    return first_psi + static_cast<double>(angle) * psi_step;
  }
  [[nodiscard]] std::array<float, 2> shift(std::size_t coarse, std::size_t fine) const;

  std::size_t angles;
  double psi_step, first_psi, quarter_psi;
  float quarter_shift;
  std::vector<std::array<float, 2>> shifts;
};

}  // namespace stoker::class2d
