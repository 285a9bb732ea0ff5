#include "layer/context_pool.hpp"

#include <algorithm>

namespace stoker::layer {

ContextPool::Event ContextPool::mark(cl_command_queue queue) const {
  cl_event marker = nullptr;
  if (driver_.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker) != CL_SUCCESS) return nullptr;
  driver_.clFlush(queue);
  return {marker, driver_.clReleaseEvent};
}

ContextPool::Markers ContextPool::mark_all() {
  std::unique_lock lock(mutex_);
  const auto queues = queues_;
  Markers markers = of_removed_queues_;
  lock.unlock();
  for (const auto& queue : queues) markers.push_back(mark(queue.get()));
  return markers;
}

bool ContextPool::is_done(const Event& event) const {
  cl_int state = CL_QUEUED;
  return event &&
         driver_.clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                &state, nullptr) == CL_SUCCESS &&
         state == CL_COMPLETE;
}

void ContextPool::move_out(IdleList::iterator idle, IdleList& to) {
  const auto [first, last] = by_key_.equal_range({idle->buffer.bytes, idle->buffer.flags});
  by_key_.erase(std::find_if(first, last, [&](const auto& it) { return it.second == idle; }));
  idle_bytes_ -= idle->buffer.bytes;
  to.splice(to.end(), idle_, idle);
}

void ContextPool::release(const IdleList& list) const {
  for (const Idle& idle : list) driver_.clReleaseMemObject(idle.buffer.handle);
}

std::optional<ContextPool::Buffer> ContextPool::take(std::size_t bytes, cl_mem_flags flags) {
  IdleList taken;
  Markers markers;
  std::unique_lock lock(mutex_);
  // Of equal keys the oldest comes first, and its markers are the first to end.
  const auto oldest = [&] {
    const auto found = by_key_.lower_bound({bytes, flags});
    return found == by_key_.end() || found->first != Key{bytes, flags} ? idle_.end()
                                                                       : found->second;
  };
  if (oldest() == idle_.end()) return std::nullopt;
  markers = oldest()->markers;
  if (!markers.empty()) {
    lock.unlock();
    if (!std::ranges::all_of(markers, [&](const Event& it) { return is_done(it); }))
      return std::nullopt;
    lock.lock();
    if (oldest() == idle_.end() || oldest()->markers != markers) return std::nullopt;
  }
  has_unfenced_reuse_ |= relies_on_order_;
  move_out(oldest(), taken);
  lock.unlock();
  return taken.front().buffer;
}

void ContextPool::give(const Buffer& buffer) {
  constexpr std::size_t kMaxIdle = 4096;
  IdleList dropped{{buffer, {}}};
  std::unique_lock lock(mutex_);
  if (!relies_on_order_ && !is_closed_) {
    lock.unlock();
    dropped.front().markers = mark_all();
    lock.lock();
  }
  if (!is_closed_ && buffer.bytes <= limit_bytes_) {
    by_key_.emplace(Key{buffer.bytes, buffer.flags}, dropped.begin());
    idle_.splice(idle_.end(), dropped);
    idle_bytes_ += buffer.bytes;
    while (idle_bytes_ > limit_bytes_ || idle_.size() > kMaxIdle) move_out(idle_.begin(), dropped);
  }
  lock.unlock();
  release(dropped);
}

bool ContextPool::trim() {
  IdleList dropped;
  std::unique_lock lock(mutex_);
  while (!idle_.empty()) move_out(idle_.begin(), dropped);
  lock.unlock();
  release(dropped);
  return !dropped.empty();
}

void ContextPool::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  lock.unlock();
  trim();
}

void ContextPool::stop_relying_on_order() {
  IdleList unmarked;
  std::unique_lock lock(mutex_);
  if (std::exchange(relies_on_order_, false)) {
    while (!idle_.empty()) move_out(idle_.begin(), unmarked);
  }
  const bool must_wait = has_unfenced_reuse_;
  lock.unlock();
  release(unmarked);
  if (!must_wait) return;
  for (const Event& marker : mark_all()) {
    if (cl_event event = marker.get()) driver_.clWaitForEvents(1, &event);
  }
  lock.lock();
  has_unfenced_reuse_ = false;
}

void ContextPool::add_queue(cl_command_queue queue, bool is_in_order) {
  std::unique_lock lock(mutex_);
  const bool is_first = !std::exchange(has_had_queue_, true);
  lock.unlock();
  if (!is_first || !is_in_order) stop_relying_on_order();
  driver_.clRetainCommandQueue(queue);
  lock.lock();
  queues_.emplace_back(queue, driver_.clReleaseCommandQueue);
}

void ContextPool::remove_queue(cl_command_queue queue) {
  const Event marker = mark(queue);
  std::unique_lock lock(mutex_);
  Markers done = of_removed_queues_;
  lock.unlock();
  std::erase_if(done, [&](const Event& it) { return !is_done(it); });

  std::shared_ptr<_cl_command_queue> removed;
  lock.lock();
  for (const Event& event : done) std::erase(of_removed_queues_, event);
  of_removed_queues_.push_back(marker);
  const auto found = std::ranges::find(queues_, queue, [](const auto& it) { return it.get(); });
  if (found != queues_.end()) {
    removed = std::move(*found);
    queues_.erase(found);
  }
  lock.unlock();
}

}  // namespace stoker::layer
