#pragma once

#include <optional>
#include <string_view>

#include "stoker/detail/export.hpp"

namespace stoker::detail {

/// Sets an environment variable, or without a value removes it. Unlike setenv, it is safe while
/// other threads read the environment: it publishes a new table, and never frees an old one.
STOKER_API void set_variable(std::string_view name, std::optional<std::string_view> value);

}  // namespace stoker::detail
