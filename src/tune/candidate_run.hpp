#pragma once

#include <functional>
#include <vector>

#include "stoker/queue.hpp"

/// What a search needs of queues and builds. `src/device` defines it, and it is exported because
/// `stoker tune` has its own copy of the search but must share the library's state.
namespace stoker::detail {

/// A buffer that a launch was given.
struct BufferUse {
  Memory memory;
  bool is_only_read;
};

/// Waits for the work that `submit` puts on the queue, and gives its time. Meanwhile this thread's
/// launches explore no groups, since a driver may compile a kernel again for each new one. If
/// `uses` is not null, their buffers are added to it.
STOKER_API double time_candidate(const Queue& queue, const std::function<void()>& submit,
                                 std::vector<BufferUse>* uses = nullptr);

/// Waits until nothing is being compiled, but not until the builds are stored.
STOKER_API void wait_for_compilers();

}  // namespace stoker::detail
