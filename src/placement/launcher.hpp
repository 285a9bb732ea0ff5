#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "stoker/placement.hpp"

/// What launchers tell a process through its environment.
namespace stoker::placement {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment own_environment();
/// What a process was started with, given its folder in /proc. Empty if that cannot be read.
Environment environment_of(const std::filesystem::path& process);

/// Throws InvalidArgument for a variable that makes no sense.
Rank rank_in(const Environment& environment);
std::string device_mask_in(const Environment& environment);

}  // namespace stoker::placement
