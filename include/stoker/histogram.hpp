#pragma once

#include "stoker/expression.hpp"
#include "stoker/queue.hpp"

/// Both count as numpy.histogram does. A bin holds its lower edge, the last one holds its upper
/// edge too, and a NaN or a value outside them all is not counted. `out` has one element for each
/// bin, of a 32- or 64-bit integer that can hold the number of values.
namespace stoker {

/// Bins of one width, from `low` to `high`.
///
///     auto counts = queue.allocate<std::int64_t>(256);
///     stoker::histogram(queue, pixels, 0, 256, counts);
STOKER_API void histogram(const Queue& queue, const Expression& values, double low, double high,
                          const Numbers& out);

/// `edges` has the values' type, never falls, and has one more element than `out`.
STOKER_API void histogram(const Queue& queue, const Expression& values, const Numbers& edges,
                          const Numbers& out);

}  // namespace stoker
