#pragma once

#include <oneapi/tbb/task_arena.h>

#include <cstddef>
#include <functional>
#include <utility>

#include "stoker/builds.hpp"

namespace stoker {

/// Runs builds on oneTBB's threads. Header-only, so the program links its own TBB.
class TbbExecutor : public Executor {
 public:
  explicit TbbExecutor(int threads = tbb::task_arena::automatic) : arena_(threads, 0) {}

  void run(std::function<void()> task) override { arena_.enqueue(std::move(task)); }
  [[nodiscard]] std::size_t concurrency() const override {
    return static_cast<std::size_t>(arena_.max_concurrency());
  }

 private:
  tbb::task_arena arena_;
};

}  // namespace stoker
