#pragma once

#include <cstddef>

#include "placement/launcher.hpp"

namespace stoker::placement {

/// As `set_rank` gave it, or else as the launcher did.
Job this_job();

/// This process's rank with its bindings, which are looked for the first time.
Rank rank_with_bindings();

/// The most ranks that the launcher puts on one GPU, for when their masks cannot tell.
std::size_t most_sharers(const Rank& rank);

/// This rank's share of the cores that it may use.
std::size_t own_cores();

/// Tells CPU drivers to start only `own_cores()` threads. They read that as they load.
void limit_cpu_drivers();

}  // namespace stoker::placement
