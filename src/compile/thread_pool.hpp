#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <thread>
#include <utility>

#include "base/numbers.hpp"
#include "base/resources.hpp"
#include "stoker/builds.hpp"

namespace stoker::compile {

/// The built-in executor. A task is a worker that runs until no build is left, so each gets a
/// thread, and an idle process holds none.
class ThreadPool : public Executor {
 public:
  void run(std::function<void()> task) override { std::thread(std::move(task)).detach(); }

  [[nodiscard]] std::size_t concurrency() const override {
    constexpr std::size_t kMemoryPerCompiler = 512 * kMiB;
    return std::clamp<std::size_t>(free_memory() / kMemoryPerCompiler, 1, usable_cores());
  }
};

}  // namespace stoker::compile
