#pragma once

#include <span>

#include "device/layout.hpp"
#include "files/star.hpp"

namespace stoker::class2d {

struct Particle {
  std::size_t stack, image;
  std::uint32_t optics, group;
  layout::Ctf ctf;
  float x, y;  ///< the file's origin, in pixels
  float psi;   ///< in degrees
  float norm;
};

/// A STAR file of particles, in the form of RELION 3.1 whatever its own.
struct ParticleSet {
  /// It opens no stack but the first, and that only for a file of RELION 3.0.
  ParticleSet(const std::filesystem::path& path, bool has_ctf);

  /// Errors name the particle's row.
  void read_images(std::span<const std::size_t> rows, std::span<float> pixels,
                   std::size_t threads) const;
  [[nodiscard]] std::size_t size() const { return particles.size(); }

  StarTable optics, table;
  std::vector<StarTable> other_blocks;
  std::size_t box = 0;
  double pixel_size = 0;
  std::vector<Particle> particles;
  std::vector<std::string> stacks, group_names;
  std::vector<std::string> warnings;
};

}  // namespace stoker::class2d
