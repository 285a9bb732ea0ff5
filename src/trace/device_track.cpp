#include "trace/device_track.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/process.hpp"

namespace stoker::trace {

std::shared_ptr<DeviceTrack> DeviceTrack::open(std::string_view name, Anchor anchor) {
  static std::mutex mutex;
  static auto* const tracks = [] {
    auto* all = new std::vector<std::shared_ptr<DeviceTrack>>;
    process::at_exit(process::Stage::drain_queues, [all] {
      const std::lock_guard lock(mutex);
      for (const auto& track : *all) track->write_finished(true);
    });
    return all;
  }();
  const std::lock_guard lock(mutex);
  std::erase_if(*tracks, [](const auto& track) {
    return track.use_count() == 1 && track->write_finished(false);
  });
  return tracks->emplace_back(std::make_shared<DeviceTrack>(name, std::move(anchor)));
}

DeviceTrack::DeviceTrack(std::string_view name, Anchor anchor)
    : row_(add_row(name)), anchor_(std::move(anchor)) {}

void DeviceTrack::add(Command command) {
  constexpr std::size_t kMaxWaiting = 65536;
  constexpr std::size_t kCheckEvery = 32;
  std::unique_lock lock(mutex_);
  if (commands_.size() < kMaxWaiting) {
    commands_.push_back(std::move(command));
  } else {
    span(thread_row(), "untimed", command.name, now(), now());
  }
  const bool check = commands_.size() % kCheckEvery == 0;
  lock.unlock();
  if (check) write_finished(false);
}

bool DeviceTrack::write_finished(bool wait) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  const std::lock_guard lock(mutex_);
  for (; !commands_.empty(); commands_.pop_front()) {
    const Command& command = commands_.front();
    try {
      if (wait) command.event->wait();
      if (!command.event->done()) return false;
      backend::Interval time = command.event->since(*anchor_.event);
      if (command.before) time.start = command.before->since(*anchor_.event).end;
      const std::int64_t start = anchor_.host_time + time.start;
      const auto queued =
          static_cast<std::size_t>(std::max(start, command.submitted) - command.submitted);
      span(row_, command.category, command.name, start, anchor_.host_time + time.end,
           {{command.unit, command.amount}, {"queued_ns", queued}});
      // CUDA gives times as floats, which lose microseconds far from their origin.
      if (time.end > kSecond) anchor_ = {command.event, anchor_.host_time + time.end};
    } catch (const Error&) {
      // A failed command has no times. Its queue reports the failure.
    }
  }
  return true;
}

}  // namespace stoker::trace
