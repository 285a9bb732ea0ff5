#pragma once

#include "method/steps.hpp"

namespace stoker::class2d {

/// Each class's average as a PNG in a `data:` address, in greys from its least value to its
/// greatest.
std::vector<std::string> thumbnails_of(const Problem& problem, const State& state);

/// The averages, largest class first, as SVG.
std::string picture_of(const Problem& problem, const State& state,
                       const std::vector<std::string>& thumbnails);

}  // namespace stoker::class2d
