#include <fmt/format.h>

#include <algorithm>

#include "device/graph/capture.hpp"
#include "device/tuning/tuned_launch.hpp"
#include "stoker/detail/native.hpp"

namespace stoker {

void Queue::native(std::string_view name, const std::function<void()>& submit) const {
  detail::Capture::refuse("submit native work");
  detail::Submission(*state_).traced(name, submit);
}

void Queue::native(std::string_view name, const Range& range, std::size_t max_group_size,
                   const std::function<void(const Group&)>& submit) const {
  if (max_group_size == 0)
    throw InvalidArgument(fmt::format("the largest group of {} cannot be 0", name));
  if (tune::count(range.sizes()) == 0) return;
  const DeviceInfo& info = state_->device.info;
  detail::OpenDevice& device = state_->device.open();
  std::unique_lock lock(device.native_mutex);
  const std::pair key(std::string(name), std::min(max_group_size, info.max_group_size));
  auto tuner = device.native_tuners.find(key);
  if (tuner == device.native_tuners.end()) {
    auto stored_as = tune::key_for(info, "native", key.first, std::to_string(key.second));
    tuner = device.native_tuners.try_emplace(key, info, key.second, std::move(stored_as)).first;
  }
  lock.unlock();
  const auto submit_group = [&](const tune::Shape& shape, bool /*wants_event*/) {
    const auto& [x, y, z] = shape;
    const std::size_t dimensions = range.dimensions();
    const Group group =
        dimensions == 1 ? Group{x} : (dimensions == 2 ? Group{x, y} : Group{x, y, z});
    native(name, [&] { submit(group); });
    return backend::EventPointer();
  };
  detail::launch_tuned(detail::Submission(*state_), tuner->second, range.sizes(), false,
                       submit_group);
}

double detail::time_work(const Queue& queue, const std::function<void()>& submit) {
  Capture::refuse_waiting(*Access::state(queue));
  backend::Queue& commands = *Access::state(queue)->queue;
  if (!commands.can_time) {
    queue.finish();
    const std::int64_t start = trace::now();
    submit();
    queue.finish();
    return static_cast<double>(trace::now() - start) / 1e9;
  }
  const backend::EventPointer start = commands.record(true);
  submit();
  const backend::EventPointer end = commands.record(true);
  queue.finish();
  // Beside other threads, NVIDIA's clFinish can return before the events have their times.
  start->wait();
  end->wait();
  return static_cast<double>(end->since(*start).end) / 1e9;
}

}  // namespace stoker
