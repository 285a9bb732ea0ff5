#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "layer/dispatch.hpp"

namespace stoker::layer {

/// One queue's commands whose times are not known yet. They need no limit, since the driver holds
/// more for each unfinished command than this does. Thread-safe.
class QueueTrack {
 public:
  struct Command {
    std::uint64_t id;
    cl_event event;  ///< the track owns one reference
    std::int64_t call_start;
    std::int64_t call_end;
  };

  QueueTrack(const Dispatch& driver, std::uint32_t its_number, bool is_in_order)
      : number(its_number), driver_(driver), is_in_order_(is_in_order) {}

  /// Returns how many commands wait now.
  std::size_t add(const Command& command);
  /// Writes the times of those that have finished, and never waits. Returns whether none is left.
  bool collect();

  const std::uint32_t number;

 private:
  /// False if the command has not finished.
  bool write(const Command& command);

  const Dispatch& driver_;
  const bool is_in_order_;
  std::mutex mutex_;
  std::deque<Command> commands_;

  /// One thread collects at a time, and only that one uses the members below.
  std::atomic_flag is_collecting_;
  std::optional<std::int64_t> host_minus_device_;
  std::int64_t last_end_ = 0;
};

}  // namespace stoker::layer
