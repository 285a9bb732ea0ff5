#pragma once

/// Lets Python exit with its own status while daemon threads are still inside Stoker.
namespace stoker::python {

/// Call once, as the module loads.
void prepare_for_shutdown();

/// Whether the interpreter is past its `atexit` handlers, after which only one thread may run it.
bool python_is_ending();

/// Marks a call that may sleep for ever, as for another rank. The exit gives it only a moment.
class OpenEndedWait {
 public:
  OpenEndedWait();
  OpenEndedWait(const OpenEndedWait&) = delete;
  OpenEndedWait& operator=(const OpenEndedWait&) = delete;
  ~OpenEndedWait();
};

}  // namespace stoker::python
