#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include "stoker/error.hpp"

namespace stoker::detail {

/// A collective on a device can fail long after its call has returned, and leaves its buffer
/// spoilt. Any queue may have read that, so every queue of the device reports the failure once.
/// Thread-safe.
class FailedCollectives {
 public:
  void add(std::string message) {
    const std::lock_guard lock(mutex_);
    latest_ = std::move(message);
    ++count_;
  }

  [[nodiscard]] std::size_t count() const { return count_; }

  [[noreturn]] void throw_latest() const {
    const std::lock_guard lock(mutex_);
    throw CollectiveError(latest_);
  }

 private:
  mutable std::mutex mutex_;
  std::string latest_;
  std::atomic<std::size_t> count_{0};
};

}  // namespace stoker::detail
