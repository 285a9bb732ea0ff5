#pragma once

#include "files/particles.hpp"

namespace stoker::class2d {

/// The side of the images in the stack of a particle.
using BoxOfRow = std::function<std::size_t(std::size_t row)>;

/// Gives the set a whole table of optics groups, as RELION 3.1 has, from whatever its file held,
/// and sets its own and its groups' boxes and pixel sizes. Returns each particle's row in that
/// table.
///
/// A group that no particle uses is kept, but never looked into: a subset of a larger set often
/// lists groups of other sizes. `box_of` is called only if the file does not give the boxes, and
/// then for the first particle of each group.
std::vector<std::uint32_t> read_optics(ParticleSet& set, const BoxOfRow& box_of);

}  // namespace stoker::class2d
