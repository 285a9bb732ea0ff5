#pragma once

#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>

#include "stoker/builds.hpp"

namespace stoker {

/// Runs builds on oneTBB's threads. Header-only, so the program links its own TBB.
class TbbExecutor : public Executor {
 public:
  /// By default, as many threads as TBB has workers: the caller's own thread runs no task.
  explicit TbbExecutor(int threads = std::max(tbb::this_task_arena::max_concurrency() - 1, 1))
      : arena_(threads, 0) {}

  /// Hands the task to TBB, and returns at once.
  void run(std::function<void()> task) override { arena_.enqueue(std::move(task)); }
  /// The number of threads that it was made with.
  [[nodiscard]] std::size_t concurrency() const override {
    return static_cast<std::size_t>(arena_.max_concurrency());
  }

 private:
  tbb::task_arena arena_;
};

}  // namespace stoker
