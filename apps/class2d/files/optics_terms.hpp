#pragma once

#include "files/particles.hpp"

/// The terms of the optics table that go beyond the plain CTF. Both functions fill in the groups
/// that `read_optics` has given a box.
namespace stoker::class2d {

/// Premultiplication, beam tilt, Zernike terms and anisotropic magnification. The first and the
/// even Zernike terms are parts of the CTF, and are left out with it.
void read_optics_terms(ParticleSet& set, bool has_ctf);

/// Opens the files of rlnMtfFileName. If one is absent, all are left out and the set says so.
void read_mtfs(ParticleSet& set);

/// Whether an image is premultiplied, by that row of either table.
bool is_premultiplied(const StarTable& table, std::size_t row);

/// The wavelength of a row of the optics, in Å.
double wavelength_of(const StarTable& optics, std::size_t row);

}  // namespace stoker::class2d
