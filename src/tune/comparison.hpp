#pragma once

#include <optional>
#include <string>

#include "stoker/tuning.hpp"
#include "tune/alteration.hpp"
#include "tune/column.hpp"

namespace stoker::tune {

Layout layout_of(const Checked& buffer);

/// Describes a difference, if there is one. A float may differ by `tolerance` times the larger of
/// the right value and the mean size of its field's right values. Padding is not compared.
std::optional<std::string> find_difference(Bytes actual, Bytes right, const Layout& layout,
                                           double tolerance);

/// The same for a run that began with `start`, and only for the numbers that were altered there.
/// Each must be as in `expected`. Where the run that gave `expected` did write, the answer for the
/// unaltered buffer, `right`, will do too: one candidate may assign what another adds to zero.
std::optional<std::string> find_difference(Bytes actual, const Altered& start, Bytes expected,
                                           Bytes right, const Layout& layout, double tolerance);

}  // namespace stoker::tune
