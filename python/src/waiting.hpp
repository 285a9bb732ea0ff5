#pragma once

#include <functional>

#include "bindings.hpp"

/// Waits that release the GIL and that Ctrl-C ends. The caller holds the GIL.
namespace stoker::python {

/// Asks `done`, without the GIL, until it is true.
void poll(const std::function<bool()>& done);

/// For a call that cannot be polled. Ctrl-C leaves it running on another thread, so it must own all
/// that it touches.
void run_interruptibly(std::function<void()> call);

/// Takes the GIL on a thread that such a call left running. Python would end that thread, and with
/// it the process, if it did so during the exit; then this throws Error instead.
class BackgroundGil {
 public:
  BackgroundGil();
  BackgroundGil(const BackgroundGil&) = delete;
  BackgroundGil& operator=(const BackgroundGil&) = delete;
  ~BackgroundGil();

  /// For `atexit`. It lets those that are in Python leave.
  static void refuse_from_now();

 private:
  PyGILState_STATE state_;
};

void await(const Event& event);
void await(const Queue& queue);
void await(const Program& program);

}  // namespace stoker::python
