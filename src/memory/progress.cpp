#include "memory/progress.hpp"

#include <algorithm>

namespace stoker::memory {

Marker Progress::record_locked(bool timed) {
  constexpr std::size_t kMaxMarkers = 64;
  // The epoch closes first: work that saw it open was submitted before this event.
  const Epoch epoch = open_epoch_++;
  markers_.push_back({epoch, queue_->record(timed)});
  // The oldest one stays. A later event stands in for any that is dropped.
  if (markers_.size() > kMaxMarkers) markers_.erase(markers_.begin() + 1);
  return markers_.back();
}

Marker Progress::covering_locked(Epoch epoch) {
  while (!markers_.empty() && completed(markers_.front().epoch)) markers_.pop_front();
  if (completed(epoch)) return {};
  const auto found = std::find_if(markers_.begin(), markers_.end(),
                                  [&](const Marker& marker) { return marker.epoch >= epoch; });
  return found == markers_.end() ? record_locked(false) : *found;
}

Marker Progress::record(bool timed) {
  const std::lock_guard lock(mutex_);
  covering_locked(0);
  return record_locked(timed);
}

void Progress::end_epoch(Epoch epoch) {
  const std::lock_guard lock(mutex_);
  covering_locked(epoch);
}

void Progress::close() noexcept {
  const std::lock_guard lock(mutex_);
  raise(stamp_, stamp());
  exposed_.store(false);
  try {
    covering_locked(stamp_);
  } catch (const std::exception&) {
    try {
      queue_->finish();
    } catch (const std::exception&) {
      // A queue that can neither record nor finish has failed, and runs nothing more.
    }
    note_completed(stamp_);
  }
  // A free on another thread may have read the open epoch just before it stopped counting.
  const Epoch last = open_epoch_;
  if (completed(stamp_)) {
    note_completed(last);
  } else {
    markers_.push_back({last, markers_.back().event});
  }
  queue_ = nullptr;
}

bool Progress::follows(const Progress& other, Epoch epoch) const {
  if (&other == this) return true;
  const std::lock_guard lock(mutex_);
  return std::any_of(followed_.begin(), followed_.end(), [&](const Followed& followed) {
    return followed.epoch >= epoch && followed.queue.lock().get() == &other;
  });
}

bool Progress::poll(Epoch epoch) noexcept {
  if (completed(epoch)) return true;
  try {
    const std::lock_guard lock(mutex_);
    const Marker marker = covering_locked(epoch);
    if (marker.event && marker.event->done()) note_completed(marker.epoch);
  } catch (const std::exception&) {
    // The error belongs to this queue's own next call, not to another queue's allocation.
  }
  return completed(epoch);
}

void Progress::wait(Epoch epoch) {
  std::unique_lock lock(mutex_);
  const Marker marker = covering_locked(epoch);
  lock.unlock();
  if (marker.event) marker.event->wait();
  note_completed(marker.epoch);
}

void Progress::finish() {
  // Closing the epoch needs no event here: the driver's own wait ends it.
  std::unique_lock lock(mutex_);
  const Epoch epoch = open_epoch_++;
  lock.unlock();
  queue_->finish();
  note_completed(epoch);
}

void Progress::follow(const Progress& other, const Marker& marker) {
  if (other.completed(marker.epoch) || follows(other, marker.epoch)) return;
  queue_->wait(*marker.event);
  // The wait counts as work, so that whatever follows this queue's stamp also follows `other`.
  submitted();
  const std::lock_guard lock(mutex_);
  std::erase_if(followed_, [&](const Followed& followed) {
    const auto queue = followed.queue.lock();
    return !queue || (queue.get() == &other && followed.epoch < marker.epoch);
  });
  followed_.push_back({other.weak_from_this(), marker.epoch});
}

void Progress::follow(Progress& other, Epoch epoch) {
  if (other.completed(epoch) || follows(other, epoch)) return;
  std::unique_lock lock(other.mutex_);
  const Marker marker = other.covering_locked(epoch);
  lock.unlock();
  follow(other, marker);
}

}  // namespace stoker::memory
