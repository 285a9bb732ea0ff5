#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

/// The environment variables of this process, or of another.
namespace stoker::placement {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment own_environment();
/// What a process was started with, given its folder in /proc. Empty if that cannot be read.
Environment environment_of(const std::filesystem::path& process);

/// Empty if the variable is not set.
std::string_view value_of(const Environment& environment, std::string_view name);
/// A rank or a count of ranks, if it is set. Throws InvalidArgument for any other text.
std::optional<std::size_t> number_of(const Environment& environment, std::string_view name);

}  // namespace stoker::placement
