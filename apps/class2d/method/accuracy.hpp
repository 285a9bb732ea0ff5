#pragma once

#include "method/averages.hpp"

namespace stoker::class2d {

/// Sets how far a typical member can be turned or shifted before its likelihood falls a
/// hundredfold, which is what RELION calls the accuracy. That is about three standard errors.
/// `weights` are a member's mean weights on a padded point, by shell.
void estimate_accuracy(const Geometry& geometry, const Averages& averages,
                       const std::vector<double>& weights, Class& owner);

}  // namespace stoker::class2d
