#pragma once

#include "files/star.hpp"

namespace stoker::class2d {

/// For a STAR file without particles' images: what it holds instead and what to do, as the end of a
/// message. Empty if its columns do not tell.
std::string advice_without_images(const std::vector<StarTable>& blocks);

/// Throws if the images are a tomogram's, each a volume or a series of tilts.
void refuse_subtomograms(const StarTable& particles, const std::vector<StarTable>& other_blocks);

}  // namespace stoker::class2d
