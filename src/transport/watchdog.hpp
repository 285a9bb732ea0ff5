#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "transport/fatal_error.hpp"

namespace stoker::transport {

/// Ends the process if a call that cannot be interrupted takes too long, so that the launcher ends
/// the job. Watching a call costs a few plain stores.
class Watchdog {
 public:
  explicit Watchdog(std::size_t rank) : rank_(rank) {}

  /// `what` is a literal.
  template <class Call>
  void watch(const char* what, std::chrono::duration<double> timeout, const Call& call) {
    what_.store(what, std::memory_order_relaxed);
    seconds_.store(timeout.count(), std::memory_order_relaxed);
    running_.store(++calls_, std::memory_order_release);
    call();
    running_.store(0, std::memory_order_release);
  }

 private:
  void patrol(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kRound(100);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    // Rounds are counted and not timed, so that a job may be suspended and resumed.
    std::chrono::duration<double> stuck{};
    for (std::uint64_t last = 0; !stop.stop_requested();) {
      never.wait_for(lock, stop, kRound, [] { return false; });
      const std::uint64_t now = running_.load(std::memory_order_acquire);
      stuck += kRound;
      if (now == 0 || now != last) stuck = {};
      last = now;
      if (stuck.count() <= seconds_) continue;
      report_fatal_error(fmt::format("rank {} has waited {:g} s in {}, so another rank has hung",
                                     rank_, seconds_.load(), what_.load()));
      ::_exit(1);
    }
  }

  const std::size_t rank_;
  std::uint64_t calls_ = 0;
  std::atomic<std::uint64_t> running_{0};
  std::atomic<const char*> what_{""};
  std::atomic<double> seconds_{0};
  std::jthread thread_{[this](const std::stop_token& stop) { patrol(stop); }};
};

}  // namespace stoker::transport
