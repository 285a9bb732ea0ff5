#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/backend.hpp"

namespace stoker::memory {

/// Events divide a queue's work into epochs: epoch n is the work between events n - 1 and n.
/// Epoch 0 is no work at all.
using Epoch = std::uint64_t;

struct Marker {
  Epoch epoch = 0;
  backend::EventPointer event;
};

/// How far one queue has been fed, and how far it has got. Work is stamped with its epoch, which
/// costs no driver call; the event that ends an epoch is recorded only once somebody needs it.
/// It outlives its queue, so it is also the queue's identity, which no later queue can share.
class Progress : public std::enable_shared_from_this<Progress> {
 public:
  /// `queue` must live until `close`. A null one never has work.
  explicit Progress(backend::Queue* queue) : queue_(queue) {}

  /// Call after each submission.
  void submitted() { raise(stamp_, open_epoch_.load()); }
  /// From now on native work may arrive unseen, so the open epoch always counts as used.
  void expose() {
    queue_->expose();
    exposed_ = true;
  }
  /// Records a last event, so that the queue's work can be followed after it is gone.
  void close() noexcept;

  /// The epoch that covers all the work so far.
  [[nodiscard]] Epoch stamp() const {
    return exposed_.load(std::memory_order_acquire) ? open_epoch_.load() : stamp_.load();
  }
  /// As far as is known, without asking the driver.
  [[nodiscard]] bool completed(Epoch epoch) const { return epoch <= completed_.load(); }
  /// Whether this queue's next work is sure to run after `epoch` of `other`.
  [[nodiscard]] bool follows(const Progress& other, Epoch epoch) const;
  /// Asks the driver, and never blocks. A failed queue never completes.
  bool poll(Epoch epoch) noexcept;

  Marker record(bool timed);
  /// Makes sure that an event stands between the work of `epoch` and all later work.
  void end_epoch(Epoch epoch);
  /// Blocks the caller.
  void wait(Epoch epoch);
  void finish();
  /// These hold back the queue's later work, not the caller.
  void follow(const Progress& other, const Marker& marker);
  void follow(Progress& other, Epoch epoch);
  void note_completed(Epoch epoch) { raise(completed_, epoch); }

 private:
  struct Followed {
    std::weak_ptr<const Progress> queue;
    Epoch epoch;
  };

  static void raise(std::atomic<Epoch>& value, Epoch least) {
    for (Epoch seen = value.load(); seen < least && !value.compare_exchange_weak(seen, least);) {
    }
  }
  Marker record_locked(bool timed);
  /// The earliest event that ends `epoch`; none if it has completed.
  Marker covering_locked(Epoch epoch);

  std::atomic<Epoch> open_epoch_{1};
  std::atomic<Epoch> stamp_{0};
  std::atomic<Epoch> completed_{0};
  std::atomic<bool> exposed_{false};

  mutable std::mutex mutex_;
  backend::Queue* queue_;
  std::deque<Marker> markers_;
  std::vector<Followed> followed_;
};

}  // namespace stoker::memory
