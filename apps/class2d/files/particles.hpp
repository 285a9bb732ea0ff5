#pragma once

#include <functional>
#include <span>

#include "device/layout.hpp"
#include "files/optics_group.hpp"
#include "files/star.hpp"

namespace stoker::class2d {

struct Particle {
  std::size_t stack;
  std::optional<std::size_t> image;  ///< from 0; a name with no number means the only image
  std::uint32_t optics, group;
  layout::Ctf ctf;
  float x, y;  ///< the file's origin, in the pixels and the frame of the set's grid
  float psi;   ///< in degrees
  float norm;
};

/// The side of the images in the stack of that name.
using BoxOfStack = std::function<std::size_t(const std::string& stack)>;

/// A STAR file of particles, in the form of RELION 3.1 whatever its own.
struct ParticleSet {
  /// It opens the files of the MTFs, and a stack only if the file does not give its box.
  ParticleSet(const std::filesystem::path& path, bool has_ctf);
  /// `blocks` are those of one file, so there is at least one. The MTFs are left out.
  ParticleSet(std::vector<StarTable> blocks, bool has_ctf, const BoxOfStack& box_of);

  [[nodiscard]] std::size_t size() const { return particles.size(); }
  /// Whether an optics group has the set's own box and pixel size.
  [[nodiscard]] bool is_on_grid(std::size_t optics_row) const {
    const OpticsGroup& group = optics_groups[optics_row];
    return group.box == box && group.pixel_size == pixel_size;
  }

  StarTable optics, table;
  std::vector<StarTable> other_blocks;
  /// The grid of the classes, which is that of the first optics group in use, as in RELION.
  std::size_t box = 0;
  double pixel_size = 0;
  std::vector<OpticsGroup> optics_groups;  ///< by the row of `optics`
  std::vector<Particle> particles;
  std::vector<std::string> stacks, group_names;
  bool is_phase_flipped = false;      ///< the file says so of some particles
  std::vector<std::string> warnings;  ///< of what RELION would use, and this program leaves out
  std::vector<std::string> notes;     ///< of what was assumed, or looks like a mistake
};

}  // namespace stoker::class2d
