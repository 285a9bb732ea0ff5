#pragma once

#include "files/particles.hpp"
#include "method/averages.hpp"

/// What the microscope does to a wave of the specimen. optics.cl is the same on the device.
namespace stoker::class2d {

/// A point of an image's transform times `correction` is `gain` times the specimen's, plus noise.
struct Transfer {
  Complex correction;
  float gain;
};

/// The tables of the optics groups' terms beyond the plain CTF.
class Transfers {
 public:
  /// All three must outlive it.
  Transfers(const ParticleSet& set, const Geometry& geometry, const Settings& settings);

  [[nodiscard]] Transfer at(const Particle& particle, layout::Pixel pixel) const;

  /// Both are empty if no group has such terms.
  std::vector<layout::Optics> optics;
  std::vector<float> envelopes;  ///< by optics group and shell

 private:
  const ParticleSet& set_;
  const Geometry& geometry_;
  const Settings& settings_;
};

}  // namespace stoker::class2d
