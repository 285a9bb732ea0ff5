#pragma once

#include <chrono>
#include <filesystem>
#include <string_view>
#include <vector>

#include "placement/environment.hpp"
#include "stoker/placement.hpp"

/// The other ranks of this machine. `process` is this one's folder in /proc, and `environment` its
/// variables as they are now.
namespace stoker::placement {

/// The binding of each rank, read from the launcher's other descendants. Waits up to `timeout` for
/// those that have not started, and guesses for those that it does not find.
std::vector<Binding> find_bindings(const Rank& rank, const Binding& own,
                                   const Environment& environment,
                                   std::chrono::milliseconds timeout,
                                   const std::filesystem::path& process = "/proc/self");

/// The same for ranks that cannot be told from other processes. They are taken to be bound as this
/// one is, unless it has been given a device of its own.
std::vector<Binding> guess_bindings(const Rank& rank, const Binding& own,
                                    const Environment& environment,
                                    const std::filesystem::path& process = "/proc/self");

/// /proc shows only the variables that a process was started with. This lets `find_bindings` in
/// the other ranks see a mask that the program has set since.
void publish_device_mask(std::string_view mask);

}  // namespace stoker::placement
