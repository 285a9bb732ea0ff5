#pragma once

#include "method/averages.hpp"

namespace stoker::class2d {

/// Compares the averages of a class's two half sets. Threads may share it.
class HalfSets {
 public:
  explicit HalfSets(const Geometry& geometry);

  /// The Fourier ring correlation inside the mask. It is 0 beyond the window's radius.
  ///
  /// Members whose poses are unsure are smeared over many, which leaves a ring one smooth wave with
  /// little power. Two such rings correlate by chance, so a ring counts as having at least the
  /// power of its noise.
  [[nodiscard]] std::vector<double> correlation(std::span<const Inserted> one,
                                                std::span<const Inserted> other,
                                                const Window& window) const;

 private:
  struct Average {
    std::vector<Complex> transform;
    std::vector<double> noise;  ///< the power of each shell, had every member one sure pose
  };

  [[nodiscard]] std::size_t place(layout::Pixel pixel) const {
    return static_cast<std::size_t>((pixel.y + box_) % box_) * (box_ / 2 + 1) + pixel.x;
  }
  [[nodiscard]] Average masked_average(std::span<const Inserted> sums, const Window& window) const;

  Geometry geometry_;
  int box_;
  HostFft fft_;
  /// Divided by the box's area, and about the corner, as the transforms need it.
  std::vector<float> mask_;
  double noise_left_ = 0;  ///< the share of the noise's power that insertion leaves inside the mask
};

/// The variance of a class's signal in each shell, from its half sets' correlation and the mean
/// weights of its sums (Scheres and Chen, Nature Methods 9:853, 2012).
std::vector<double> signal_of(const std::vector<double>& correlation,
                              const std::vector<double>& weights);

}  // namespace stoker::class2d
