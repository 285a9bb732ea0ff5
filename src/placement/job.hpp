#pragma once

#include <cstddef>

#include "stoker/placement.hpp"

namespace stoker::placement {

/// This process's rank with its bindings, which are looked for the first time.
Rank bound_rank();

/// This rank's share of the cores that it may use.
std::size_t own_cores();

/// Tells CPU drivers to start only `own_cores()` threads. They read that as they load.
void limit_cpu_drivers();

}  // namespace stoker::placement
