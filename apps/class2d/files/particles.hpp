#pragma once

#include <functional>
#include <span>

#include "device/layout.hpp"
#include "files/star.hpp"

namespace stoker::class2d {

struct Particle {
  std::size_t stack;
  std::optional<std::size_t> image;  ///< from 0; a name with no number means the only image
  std::uint32_t optics, group;
  layout::Ctf ctf;
  float x, y;  ///< the file's origin, in pixels
  float psi;   ///< in degrees
  float norm;
};

/// The side of the images in the stack of that name.
using BoxOfStack = std::function<std::size_t(const std::string& stack)>;

/// A STAR file of particles, in the form of RELION 3.1 whatever its own.
struct ParticleSet {
  /// It opens no stack but the first, and that only if the file does not give the box.
  ParticleSet(const std::filesystem::path& path, bool has_ctf);
  /// `blocks` are those of one file, so there is at least one.
  ParticleSet(std::vector<StarTable> blocks, bool has_ctf, const BoxOfStack& box_of);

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
  bool is_phase_flipped = false;      ///< the file says so of some particles
  std::vector<std::string> warnings;  ///< of what RELION would use, and this program leaves out
  std::vector<std::string> notes;     ///< of what was assumed, or looks like a mistake
};

}  // namespace stoker::class2d
