#pragma once

#include "algorithm/call.hpp"
#include "stoker/select.hpp"

namespace stoker::algorithm {

/// Writes the positions of the elements of `x` that the predicate keeps, as far as `positions` has
/// room, and the number of all those kept. The caller has checked the buffers.
void select_positions(const Call& call, const Numbers& x, const Predicate& predicate,
                      const Numbers& positions, const Numbers& count);

}  // namespace stoker::algorithm
