#pragma once

#include <cstddef>
#include <span>

#include "stoker/batch.hpp"

namespace stoker::batch {

/// The largest size that is read nearer to the last cache's speed than to memory's. The samples
/// grow by a factor of √2 or less, and the last few are far larger than any cache.
std::size_t knee(std::span<const CacheMeasurement::Sample> samples);

}  // namespace stoker::batch
