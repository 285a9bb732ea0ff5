#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "device/device_state.hpp"
#include "device/queue/fault_flags.hpp"
#include "memory/progress.hpp"
#include "trace/device_track.hpp"

namespace stoker::detail {

struct EventState {
  DeviceState* device;
  std::shared_ptr<memory::Progress> queue;
  memory::Marker marker;
  bool timed;
};

class QueueState {
 public:
  QueueState(DeviceState& its_device, std::unique_ptr<backend::Queue> its_queue, bool is_timed);
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;
  ~QueueState();

  [[nodiscard]] memory::Arena& arena(MemoryKind kind) const {
    return kind == MemoryKind::device ? *device_arena_ : *pinned_arena_;
  }
  /// Whether commands should return their events, for `trace`.
  [[nodiscard]] bool traces_device() const { return track_ != nullptr; }
  /// Call if trace::kEnabled. A queue that cannot time shows only when the command was submitted.
  void trace(trace::Command command) const;

  /// Submits a copy. It does not note the uses of any block.
  void copy(backend::Direction direction, backend::Place from, backend::Place to,
            std::size_t bytes) const;

  DeviceState& device;
  std::unique_ptr<backend::Queue> queue;
  const std::shared_ptr<memory::Progress> progress;
  const bool timed;

  /// Held from the copy into one of these until the launch that reads it is submitted.
  std::mutex constants_mutex;
  std::vector<std::pair<backend::Slab, std::size_t>> constants;

  /// Keeps small uploads from running too far ahead of the device.
  std::mutex staging_mutex;
  std::size_t staged_bytes = 0;
  memory::Epoch staged_epoch = 0;

  FaultFlags fault_flags;

 private:
  memory::Arena* device_arena_;
  memory::Arena* pinned_arena_;
  std::shared_ptr<trace::DeviceTrack> track_;
};

/// The buffers of one submission. Making it orders the queue after their earlier tenants, and its
/// end tells the pool of the new work, even if only part of that was submitted.
class Submission {
 public:
  explicit Submission(QueueState& queue);
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

  backend::Place use(const Memory& memory);

 private:
  QueueState& queue_;
  std::vector<memory::Block*> foreign_;  ///< allocated on other queues
};

}  // namespace stoker::detail
