#pragma once

#include "files/particles.hpp"

namespace stoker::class2d {

/// Gives the set a whole table of optics groups, as RELION 3.1 has, from whatever its file held,
/// and sets its box and pixel size. Returns each particle's row in that table.
///
/// A group that no particle uses is kept, but never looked into: a subset of a larger set often
/// lists groups of other sizes. `first_box` is called only if the file does not give the box.
std::vector<std::uint32_t> read_optics(ParticleSet& set,
                                       const std::function<std::size_t()>& first_box);

}  // namespace stoker::class2d
