#include "base/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "stoker/detail/exit.hpp"
#include "stoker/error.hpp"

namespace stoker::process {

std::atomic<State> state{State::running};

namespace {

struct Steps {
  std::mutex mutex;
  std::multimap<Stage, std::function<void()>> by_stage;
};

Steps& steps() {
  static auto* const steps = new Steps;
  return *steps;
}

void run_steps(Stage last) {
  if (!drivers_usable()) return;
  std::unique_lock lock(steps().mutex);
  const auto by_stage = steps().by_stage;
  lock.unlock();
  for (const auto& [stage, step] : by_stage) {
    try {
      if (stage <= last) step();
    } catch (const std::exception&) {
      // A failed device must not stop the other steps.
    }
  }
}

// The main thread's thread-locals die before any static does. That includes the statics that a
// driver's compiler creates late, which an atexit handler would be too late for, and Oclgrind's
// thread-locals, which each of its calls uses.
struct MainThreadExit {
  ~MainThreadExit() {
    // Only the newest runs, as it alone dies before the thread-locals of a driver that came first.
    thread_local bool has_run = false;
    if (::gettid() == ::getpid() && !std::exchange(has_run, true)) run_steps(Stage::read_times);
  }
};

// A program may leave all its use of devices to other threads.
[[maybe_unused]] const bool kIsWatchedFromTheStart = (detail::watch_main_thread(), true);

}  // namespace

void throw_drivers_unusable() {
  if (state == State::forked) {
    throw DeviceError(
        "this process was forked after Stoker had loaded a driver, and drivers do not survive a "
        "fork; fork before the first use of a device, or exec a new program");
  }
  throw DeviceError("the process is exiting, and its drivers are gone");
}

void watch() {
  thread_local const MainThreadExit main_thread_exit;
  static std::once_flag once;
  std::call_once(once, [] {
    ::pthread_atfork(nullptr, nullptr, [] { state = State::forked; });
    std::atexit([] {
      run_steps(Stage::report);
      if (drivers_usable()) state = State::ended;
    });
  });
}

void at_exit(Stage stage, std::function<void()> step) {
  const std::lock_guard lock(steps().mutex);
  steps().by_stage.emplace(stage, std::move(step));
}

}  // namespace stoker::process

void stoker::detail::watch_main_thread() {
  thread_local const process::MainThreadExit main_thread_exit;
}
