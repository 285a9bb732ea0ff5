#pragma once

#include "files/mrc.hpp"
#include "files/particles.hpp"
#include "method/resampler.hpp"

namespace stoker::class2d {

/// Reads the particles' images onto the set's grid, whatever the box, the pixel size and the
/// anisotropic magnification of their optics groups. Threads may share it.
class Images {
 public:
  /// The set must outlive it.
  explicit Images(const ParticleSet& set);

  /// Errors name the particle's row.
  void read(std::span<const std::size_t> rows, std::span<float> pixels, std::size_t threads) const;

 private:
  /// `own` is room for the image as it is stored.
  void read_one(MrcStack& stack, const Particle& particle, std::vector<float>& own,
                std::span<float> pixels) const;

  const ParticleSet& set_;
  std::map<std::size_t, Resampler> resamplers_;  ///< by the optics groups that need one
};

}  // namespace stoker::class2d
