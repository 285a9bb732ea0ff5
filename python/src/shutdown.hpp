#pragma once

#include "bindings.hpp"

/// Lets Python exit with its own status while daemon threads are still inside Stoker.
namespace stoker::python {

/// Call once, as the core module loads.
void prepare_for_shutdown(nb::module_& module);

/// Whether the interpreter is past its `atexit` handlers, after which only one thread may run it.
bool python_is_ending();

/// Marks a call that may sleep for ever, as for another rank. The exit gives it only a moment.
class UnboundedWait {
 public:
  UnboundedWait();
  UnboundedWait(const UnboundedWait&) = delete;
  UnboundedWait& operator=(const UnboundedWait&) = delete;
  ~UnboundedWait();
};

}  // namespace stoker::python
