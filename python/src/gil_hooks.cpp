// The linker sends a module's calls of these four functions here: see --wrap in CMakeLists.txt.

#include "gil_hooks.hpp"

#include <Python.h>
#include <unwind.h>

namespace stoker::python {

constinit GilHooks gil_hooks;

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" {

decltype(PyEval_SaveThread) __real_PyEval_SaveThread;
decltype(PyEval_RestoreThread) __real_PyEval_RestoreThread;
decltype(PyGILState_Ensure) __real_PyGILState_Ensure;
_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

PyThreadState* __wrap_PyEval_SaveThread() {
  gil_hooks.count_release(1);
  return __real_PyEval_SaveThread();
}

void __wrap_PyEval_RestoreThread(PyThreadState* state) {
  gil_hooks.count_release(-1);
  gil_hooks.park_if_ending();
  __real_PyEval_RestoreThread(state);
}

/// Late in the exit there is no interpreter left for it to look at.
PyGILState_STATE __wrap_PyGILState_Ensure() {
  gil_hooks.park_if_ending();
  return __real_PyGILState_Ensure();
}

/// The unwinder calls this for each C++ frame, before any of that frame's destructors or handlers.
_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception* thrown, _Unwind_Context* frame) {
  if ((actions & _UA_FORCE_UNWIND) != 0) gil_hooks.park_if_ending();
  return __real___gxx_personality_v0(version, actions, kind, thrown, frame);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace stoker::python
