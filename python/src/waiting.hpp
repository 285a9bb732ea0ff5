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

void await(const Event& event);
void await(const Queue& queue);
void await(const Program& program);

}  // namespace stoker::python
