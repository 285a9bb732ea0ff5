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

class Capture;

struct EventState {
  DeviceState* device;
  std::shared_ptr<memory::Progress> queue;
  memory::Marker marker;
  bool timed;
  std::size_t failures_seen;  ///< as its queue had it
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
  /// Whether the timeline has a row with this queue's times.
  [[nodiscard]] bool has_track() const { return track_ != nullptr; }
  /// Call if trace::kEnabled. A queue that cannot time shows only when the command was submitted.
  void trace(trace::Command command) const;
  /// Call if trace::kEnabled, when a wait for the whole queue ends.
  void trace_finish(std::int64_t start) const;
  /// Throws InvalidArgument unless the memory is live, and on this device.
  void require_usable(const Memory& memory) const {
    require_live(memory);
    if (memory.device != nullptr) require_device(memory.device, &device, "a buffer");
  }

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
  std::atomic<std::size_t> failures_seen;  ///< of the device's collectives

  /// The latest of the program's own captures. Its graph owns it.
  std::mutex native_capture_mutex;
  std::weak_ptr<Capture> native_capture;

 private:
  memory::Arena* device_arena_;
  memory::Arena* pinned_arena_;
  std::shared_ptr<trace::DeviceTrack> track_;
};

}  // namespace stoker::detail
