// Before 3.14, Python ends a daemon thread with pthread_exit when it next wants the GIL during the
// exit. That unwinds its stack, which aborts the process at the first `noexcept` or `catch (...)`,
// and before that drops Python's objects without the GIL. Such a thread is parked here instead, as
// Python 3.14 does itself.
//
// A thread can lose the GIL inside any call into Python, nanobind's own included. So the linker
// sends this module's calls of four functions here (see --wrap in CMakeLists.txt), and no binding
// needs care of its own.

#include "shutdown.hpp"

#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "bindings.hpp"
#include "stoker/detail/exit.hpp"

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
using OpenEndedCalls = Count<OpenEndedWait>;

std::atomic<std::thread::id> exiting_thread;

bool must_park() { return python_is_ending() && std::this_thread::get_id() != exiting_thread; }

[[noreturn]] void park() {
  Calls::add(-Calls::own);
  OpenEndedCalls::add(-OpenEndedCalls::own);
  for (;;) ::pause();
}

/// The drivers are unloaded next, which must not happen under a call. Each thread parks as its call
/// returns.
void await_calls() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  detail::watch_main_thread();
  for (const Clock::time_point start = Clock::now(); Clock::now() - start < 1min;) {
    const int asleep = Clock::now() - start < 1s ? 0 : OpenEndedCalls::of_other_threads();
    if (Calls::of_other_threads() <= asleep) return;
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

bool python_is_ending() { return Py_IsInitialized() == 0; }

OpenEndedWait::OpenEndedWait() { OpenEndedCalls::add(1); }

OpenEndedWait::~OpenEndedWait() { OpenEndedCalls::add(-1); }

void prepare_for_shutdown() {
  // The handler below is not run if the module is first imported during the exit.
  exiting_thread = std::this_thread::get_id();
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { exiting_thread = std::this_thread::get_id(); }));
  Py_AtExit(await_calls);
  ::pthread_atfork(nullptr, nullptr, [] {
    Calls::total = Calls::own;
    OpenEndedCalls::total = OpenEndedCalls::own;
  });
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" {

decltype(PyEval_SaveThread) __real_PyEval_SaveThread;
decltype(PyEval_RestoreThread) __real_PyEval_RestoreThread;
decltype(PyGILState_Ensure) __real_PyGILState_Ensure;
_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

PyThreadState* __wrap_PyEval_SaveThread() {
  Calls::add(1);
  return __real_PyEval_SaveThread();
}

void __wrap_PyEval_RestoreThread(PyThreadState* state) {
  Calls::add(-1);
  if (must_park()) park();
  __real_PyEval_RestoreThread(state);
}

/// Late in the exit there is no interpreter left for it to look at.
PyGILState_STATE __wrap_PyGILState_Ensure() {
  if (must_park()) park();
  return __real_PyGILState_Ensure();
}

/// The unwinder calls this for each C++ frame, before any of that frame's destructors or handlers.
_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception* thrown, _Unwind_Context* frame) {
  if ((actions & _UA_FORCE_UNWIND) != 0 && must_park()) park();
  return __real___gxx_personality_v0(version, actions, kind, thrown, frame);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace stoker::python
