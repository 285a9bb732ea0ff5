#pragma once

#include "algorithm/input.hpp"

namespace stoker::algorithm {

/// `transform`, for the algorithms that are built on it. Errors name the call that is given.
void write_values(const Call& call, const Expression& expression, const Numbers& out);
/// The same, when the caller has checked `out` against the input.
void write_values(const Call& call, Input& input, const Numbers& out);

}  // namespace stoker::algorithm
