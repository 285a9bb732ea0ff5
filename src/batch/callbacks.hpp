#pragma once

#include <cstdint>

/// A batcher cannot go on while one of its callbacks runs, so a callback that waited for that
/// batcher would wait for ever. So would two that waited for each other's batchers. These classes
/// keep the graph of who waits for whom, and find such a cycle before it closes.
namespace stoker::batch {

/// A place in one batcher's line of requests.
struct Position {
  /// Room, and the end of a close, are taken to come only after every request.
  static constexpr std::uint64_t kEnd = UINT64_MAX;

  std::uint64_t batcher;
  std::uint64_t request;
};

/// Marks a callback on this thread, which holds up its batcher's requests from `first` on.
class RunningCallback {
 public:
  explicit RunningCallback(Position first);
  RunningCallback(const RunningCallback&) = delete;
  RunningCallback& operator=(const RunningCallback&) = delete;
  ~RunningCallback();

  const Position first;
  /// A callback that submits to an idle batcher runs that one's work inside itself.
  const RunningCallback* const outer;
};

/// Declares that this thread is about to wait for `target`. Outside a callback it does nothing.
class Wait {
 public:
  explicit Wait(Position target);
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait();

  /// If so, the thread must not wait.
  [[nodiscard]] bool would_deadlock() const { return would_deadlock_; }

 private:
  /// Whether `target` needs one of this thread's callbacks to return, directly or through others.
  [[nodiscard]] bool holds_up(Position target) const;

  const Position target_;
  const RunningCallback* const callbacks_;
  bool would_deadlock_ = false;
};

}  // namespace stoker::batch
