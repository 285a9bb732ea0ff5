// Before 3.14, Python ends a daemon thread with pthread_exit when it next wants the GIL during the
// exit. That unwinds its stack, which aborts the process at the first `noexcept` or `catch (...)`,
// and before that drops Python's objects without the GIL. Such a thread is parked here instead, as
// Python 3.14 does itself.
//
// A thread can lose the GIL inside any call into Python, nanobind's own included. So the linker
// sends each module's calls of four functions through gil_hooks.cpp, and no binding
// needs care of its own.

#include "shutdown.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "gil_hooks.hpp"

namespace stoker::python {
namespace {

/// A number over all threads, of which each knows its own part.
template <class Tag>
struct Count {
  static void add(int amount) {
    own += amount;
    total += amount;
  }
  static int of_other_threads() { return total - own; }

  static inline std::atomic<int> total = 0;
  static inline thread_local int own = 0;
};

/// Calls that have released the GIL, and so may be inside a driver.
using Calls = Count<struct CallsTag>;
using UnboundedWaits = Count<UnboundedWait>;

std::atomic<std::thread::id> exiting_thread;

void park_if_ending() {
  if (!python_is_ending() || std::this_thread::get_id() == exiting_thread) return;
  Calls::add(-Calls::own);
  UnboundedWaits::add(-UnboundedWaits::own);
  for (;;) ::pause();
}

/// The drivers are unloaded next, which must not happen under a call. Each thread parks as its call
/// returns.
void await_calls() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  register_main_thread();
  for (const Clock::time_point start = Clock::now(); Clock::now() - start < 1min;) {
    const int asleep = Clock::now() - start < 1s ? 0 : UnboundedWaits::of_other_threads();
    if (Calls::of_other_threads() <= asleep) return;
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

bool python_is_ending() { return Py_IsInitialized() == 0; }

UnboundedWait::UnboundedWait() { UnboundedWaits::add(1); }

UnboundedWait::~UnboundedWait() { UnboundedWaits::add(-1); }

void prepare_for_shutdown(nb::module_& module) {
  gil_hooks = {Calls::add, park_if_ending};
  module.def("gil_hooks", []() -> nb::object { return nb::capsule(&gil_hooks, kGilHooksCapsule); });
  // The handler below is not run if the module is first imported during the exit.
  exiting_thread = std::this_thread::get_id();
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { exiting_thread = std::this_thread::get_id(); }));
  Py_AtExit(await_calls);
  ::pthread_atfork(nullptr, nullptr, [] {
    Calls::total = Calls::own;
    UnboundedWaits::total = UnboundedWaits::own;
  });
}

}  // namespace stoker::python
