#pragma once

/// Lets Python exit with its own status while daemon threads are still inside Stoker.
namespace stoker::python {

/// Call once, as the module loads.
void prepare_for_shutdown();

/// Whether the interpreter is past its `atexit` handlers, after which only one thread may run it.
bool python_is_ending();

}  // namespace stoker::python
