#include "layer/queue_track.hpp"

#include <algorithm>

#include "layer/log.hpp"

namespace stoker::layer {

std::size_t QueueTrack::add(const Command& command) {
  const std::lock_guard lock(mutex_);
  commands_.push_back(command);
  return commands_.size();
}

bool QueueTrack::write(const Command& command) {
  if (query<cl_int>(driver_.clGetEventInfo, command.event, CL_EVENT_COMMAND_EXECUTION_STATUS) >
      CL_COMPLETE) {
    return false;
  }
  const auto time = [&](cl_profiling_info which) {
    return query<std::int64_t>(driver_.clGetEventProfilingInfo, command.event, which);
  };
  const std::int64_t queued = time(CL_PROFILING_COMMAND_QUEUED);
  const std::int64_t start = time(CL_PROFILING_COMMAND_START);
  const std::int64_t end = time(CL_PROFILING_COMMAND_END);
  driver_.clReleaseEvent(command.event);

  // A failed command has no times, and some drivers keep none.
  records::Ran ran{.id = command.id};
  if (start != 0 && end >= start) {
    // The device's clock read `queued` at some moment of the call, which bounds the difference
    // between the clocks. Moving it only as far as each command demands follows their drift.
    const bool knows_queued = queued != 0 && queued <= start;
    const std::int64_t least = command.call_start - (knows_queued ? queued : start);
    const std::int64_t most = knows_queued ? command.call_end - queued : now() - end;
    host_minus_device_ = std::max(least, std::min(host_minus_device_.value_or(least), most));
    ran.start = start + *host_minus_device_;
    if (is_in_order_) ran.start = std::max(ran.start, last_end_);
    last_end_ = ran.end = ran.start + (end - start);
  }
  log::ran(ran);
  return true;
}

bool QueueTrack::collect() {
  if (is_collecting_.test_and_set(std::memory_order_acquire)) return false;
  // Out of order, an unfinished command goes to the back, so that it cannot hide finished ones.
  constexpr int kMaxPassedOver = 8;
  std::unique_lock lock(mutex_);
  for (int passed_over = 0; !commands_.empty() && passed_over < kMaxPassedOver;) {
    const Command command = commands_.front();
    lock.unlock();
    const bool is_written = write(command);
    lock.lock();
    if (!is_written && is_in_order_) break;
    commands_.pop_front();
    if (is_written) continue;
    commands_.push_back(command);
    ++passed_over;
  }
  is_collecting_.clear(std::memory_order_release);
  return commands_.empty();
}

}  // namespace stoker::layer
