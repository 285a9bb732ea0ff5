#pragma once

#include <atomic>
#include <functional>

/// Forks and exit: the two times at which a driver may not be called.
namespace stoker::process {

enum class State : char { running, forked, ended };
extern std::atomic<State> state;

/// False in a forked child and once the drivers may have been unloaded. Destructors then leak.
inline bool drivers_usable() { return state.load(std::memory_order_relaxed) == State::running; }

[[noreturn]] void throw_drivers_unusable();
inline void require_drivers() {
  if (!drivers_usable()) throw_drivers_unusable();
}

/// Call after loading a driver, and from any thread that starts work. Arranges for the `at_exit`
/// steps to run before that driver's own static destructors.
void watch();

/// In the order in which they run.
enum class Stage { stop_builds, drain_queues, read_times, report };

/// Runs `step` at exit while drivers still work, but never in a forked child. Errors are dropped.
/// A step may run twice: static destructors can start more work after the first time.
void at_exit(Stage stage, std::function<void()> step);

}  // namespace stoker::process
