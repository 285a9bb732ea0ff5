#pragma once

namespace stoker::python {

/// What each of the package's extension modules calls around its use of the GIL; shutdown.cpp says
/// why. One thread's stack can pass through several modules, so all use the core module's hooks.
struct GilHooks {
  /// With 1 as this thread releases the GIL, and -1 as it wants it back.
  void (*count_release)(int change) = [](int /*change*/) {};
  /// Never returns if Python is ending on another thread.
  void (*park_if_ending)() = [] {};
};

/// The name of the capsule in which the core module offers its hooks.
inline constexpr const char* kGilHooksCapsule = "stoker._core.gil_hooks";

/// This module's own copy, which it sets as it loads.
extern GilHooks gil_hooks;

}  // namespace stoker::python
