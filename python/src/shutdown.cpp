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

namespace stoker::python {
namespace {

/// Calls that have released the GIL, and so may be inside a driver.
std::atomic<int> calls_in_library = 0;
thread_local int own_calls_in_library = 0;
std::atomic<std::thread::id> exiting_thread;

bool must_park() { return python_is_ending() && std::this_thread::get_id() != exiting_thread; }

[[noreturn]] void park() {
  calls_in_library -= own_calls_in_library;
  for (;;) ::pause();
}

/// The drivers are unloaded next, which must not happen under a call. Each thread parks as its call
/// returns. One that has not done so in time is asleep, as in a wait for another rank.
void await_calls_in_library() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point give_up = Clock::now() + std::chrono::seconds(3);
  while (calls_in_library > own_calls_in_library && Clock::now() < give_up)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

bool python_is_ending() { return Py_IsInitialized() == 0; }

void prepare_for_shutdown() {
  // The handler below is not run if the module is first imported during the exit.
  exiting_thread = std::this_thread::get_id();
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { exiting_thread = std::this_thread::get_id(); }));
  Py_AtExit(await_calls_in_library);
  ::pthread_atfork(nullptr, nullptr, [] { calls_in_library = own_calls_in_library; });
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" {

decltype(PyEval_SaveThread) __real_PyEval_SaveThread;
decltype(PyEval_RestoreThread) __real_PyEval_RestoreThread;
decltype(PyGILState_Ensure) __real_PyGILState_Ensure;
_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

PyThreadState* __wrap_PyEval_SaveThread() {
  ++own_calls_in_library;
  ++calls_in_library;
  return __real_PyEval_SaveThread();
}

void __wrap_PyEval_RestoreThread(PyThreadState* state) {
  --own_calls_in_library;
  --calls_in_library;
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
