#pragma once

#include "files/particles.hpp"
#include "method/geometry.hpp"

namespace stoker::class2d {

/// What is known beforehand of helical segments. A segment's axis is the angle psi that lays its
/// tube along x.
class Helices {
 public:
  /// The geometry and the settings must outlive it. Throws if the settings need the segments' axes,
  /// and the set gives none.
  Helices(const ParticleSet& set, const Geometry& geometry, const Settings& settings);

  /// In degrees. It is the row's prior, or if there is none the angle that the particle has now.
  [[nodiscard]] float axis_of(std::size_t row, float psi) const;
  /// The geometry's mask, narrowed to a tube. `mask_tubes` in helices.cl is the same on the device.
  [[nodiscard]] std::vector<float> mask_at(double axis) const;
  /// That of the averages. What lies beside a tube is hidden in the images, and must not count
  /// against a class either.
  [[nodiscard]] const std::vector<float>& class_mask() const { return class_mask_; }
  /// The search is about the last origin, so one beyond the rise is first moved back along its
  /// axis.
  void limit_origins(std::vector<Pose>& poses) const;
  /// In pixels.
  [[nodiscard]] double half_rise() const { return settings_.rise / (2 * geometry_.pixel_size); }
  [[nodiscard]] double tube_radius() const {
    return settings_.tube_diameter / (2 * geometry_.pixel_size);
  }

 private:
  const Geometry& geometry_;
  const Settings& settings_;
  std::vector<float> class_mask_;
  std::vector<float> priors_;  ///< by particle, and NaN for one that has none; or empty
};

}  // namespace stoker::class2d
