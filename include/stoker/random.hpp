#pragma once

#include <cstdint>
#include <optional>

#include "stoker/numbers.hpp"
#include "stoker/queue.hpp"

/// Random numbers with the same bits on every device and back end. A seed names an endless series
/// of each distribution, and each call here fills `out` with a run of one. None of them waits.
///
///     auto noise = queue.allocate<float>(1'000'003);
///     stoker::random::normal(queue, noise, {.seed = 1});
///     stoker::random::normal(queue, noise, {.seed = 1, .offset = noise.size()});  // the next run
///
/// A kernel gets the same numbers from the built-in header's `stoker_random_` functions.
namespace stoker::random {

/// Where a run starts: `out[i]` becomes number `offset + i` of the seed's series.
struct Position {
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
};

/// Floats or doubles in [low, high). The bounds are first rounded to the type of `out`.
STOKER_API void uniform(const Queue& queue, const Numbers& out, Position start, double low = 0,
                        double high = 1);

/// Floats or doubles, with that mean and standard deviation.
STOKER_API void normal(const Queue& queue, const Numbers& out, Position start, double mean = 0,
                       double deviation = 1);

/// Integers in [low, high), each exactly as likely as any other. Without `high` they go up to the
/// type's largest value, and include it. The numbers do not depend on the type of `out`.
STOKER_API void integers(const Queue& queue, const Numbers& out, Position start, Number low = 0,
                         std::optional<Number> high = std::nullopt);

}  // namespace stoker::random
