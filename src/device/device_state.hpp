#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "backend/backend.hpp"
#include "compile/job.hpp"
#include "device/queue/failed_collectives.hpp"
#include "memory/pool.hpp"
#include "stoker/detail/access.hpp"
#include "stoker/device.hpp"
#include "trace/device_track.hpp"
#include "tune/group_tuner.hpp"

namespace stoker::detail {

/// What exists once a device has been put to use.
struct OpenDevice {
  OpenDevice(backend::Context& its_context, const backend::Description& description,
             const std::string& id, std::size_t index);

  memory::Pool& pool(MemoryKind kind) {
    return kind == MemoryKind::device ? device_pool : pinned_pool;
  }
  /// A queue for Stoker's own short commands, which never waits behind the program's work.
  backend::Queue& service_queue();
  const trace::Anchor& anchor();

  backend::Context& context;
  memory::Pool device_pool;
  memory::Pool pinned_pool;
  /// It belongs to no queue, so its blocks have no work pending on any.
  memory::Arena& idle_arena;
  compile::Compiler compiler;
  FailedCollectives failed_collectives;

  std::mutex programs_mutex;
  std::map<std::string, std::weak_ptr<ProgramState>> programs;
  std::deque<std::shared_ptr<ProgramState>> recent_programs;  ///< kept loaded without a handle

  std::mutex native_mutex;
  std::map<std::pair<std::string, std::size_t>, tune::GroupTuner> native_tuners;

  std::mutex raw_mutex;
  std::unordered_map<void*, Memory> raw_blocks;

 private:
  std::once_flag service_once_;
  std::unique_ptr<backend::Queue> service_queue_;
  std::once_flag anchor_once_;
  trace::Anchor anchor_;
};

/// One device in one context. It is never destroyed, so handles in static storage stay valid.
class DeviceState {
 public:
  /// Without `context`, Stoker's own is opened on first use.
  DeviceState(backend::Driver& driver, std::size_t index, std::string its_id,
              backend::Context* context);

  OpenDevice& open();
  /// Null before the first use.
  [[nodiscard]] OpenDevice* opened() const { return open_.load(std::memory_order_acquire); }
  [[nodiscard]] Device handle() { return Access::make<Device>(this); }
  /// Limits its pool to one of so many equal parts of its memory.
  void share_among(std::size_t ranks);

  const backend::Description& description;
  const DeviceInfo& info;
  const std::string id;

 private:
  backend::Driver& driver_;
  const std::size_t index_;
  backend::Context* context_;
  std::size_t sharers_ = 1;
  std::atomic<OpenDevice*> open_{nullptr};
};

/// Serialises calls of Driver::open and Driver::adopt.
std::mutex& driver_mutex();

/// Throws unless `what` belongs to `expected`.
void require_device(const DeviceState* actual, const DeviceState* expected, const char* what);

}  // namespace stoker::detail
