#pragma once

#include "files/class_table.hpp"
#include "method/steps.hpp"

namespace stoker::class2d {

/// The page on which a user chooses classes: one HTML file that loads nothing else. Its numbers
/// come from `model`, the iteration's model.star, so they are those that `select` goes by.
std::string page_of(const Problem& problem, const State& state, ClassTable model,
                    const std::vector<std::string>& thumbnails, const std::string& root,
                    const std::string& optimiser);

}  // namespace stoker::class2d
