#pragma once

#include <optional>
#include <string_view>

#include "stoker/detail/environment.hpp"
#include "stoker/detail/exit.hpp"

namespace stoker {

/// Sets an environment variable, or without a value removes it. Unlike setenv, it is safe while
/// other threads read the environment, as those of Stoker and of the drivers do.
inline void set_environment_variable(std::string_view name, std::optional<std::string_view> value) {
  detail::set_variable(name, value);
}

/// Call this on the main thread if the library was loaded on another, as an interpreter may do.
/// Stoker then ends its builds and drains its queues as the main thread exits, before any driver's
/// static objects are destroyed.
inline void register_main_thread() { detail::watch_main_thread(); }

}  // namespace stoker
