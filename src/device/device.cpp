#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/plugins.hpp"
#include "base/process.hpp"
#include "base/resources.hpp"
#include "device/buffer/pool_debugging.hpp"
#include "device/device_state.hpp"

namespace stoker {
namespace detail {
namespace {

class DriverUpstream : public memory::Upstream {
 public:
  DriverUpstream(backend::Context& context, const DeviceInfo& device, MemoryKind kind)
      : context_(context),
        kind_(kind),
        is_host_memory_(kind == MemoryKind::pinned || device.integrated) {}

  std::optional<backend::Slab> allocate(std::size_t bytes) override {
    const std::int64_t start = trace::now();
    auto slab = context_.allocate(kind_, bytes);
    if (trace::kEnabled) {
      trace::span(trace::thread_row(), "allocation", "slab from the driver", start, trace::now(),
                  {{"bytes", bytes}});
    }
    return slab;
  }
  void release(const backend::Slab& slab) noexcept override { context_.release(slab); }
  std::optional<std::size_t> free_bytes() override {
    return is_host_memory_ ? free_memory() : context_.free_bytes();
  }
  std::unique_ptr<backend::AddressRange> reserve_addresses(std::size_t bytes) override {
    if (kind_ != MemoryKind::device || kPoolDebugging.slabs) return nullptr;
    backend::VirtualMemory* ability = context_.virtual_memory();
    return ability == nullptr ? nullptr : ability->reserve(bytes);
  }

 private:
  backend::Context& context_;
  MemoryKind kind_;
  bool is_host_memory_;
};

memory::PoolSettings pool_settings(const backend::Description& description, const std::string& id,
                                   MemoryKind kind) {
  memory::PoolSettings settings{.kind = kind, .pass_through = kPoolDebugging.pass_through};
  if (kind == MemoryKind::device) {
    settings.name = fmt::format("device memory of {}", id);
    settings.total_bytes = description.info.memory_bytes;
    settings.granule = std::max(settings.granule, description.buffer_alignment);
    settings.has_addresses = description.target.features.has_pointers;
  } else {
    settings.name = fmt::format("pinned memory of {}", id);
    settings.total_bytes =
        static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  }
  settings.max_slab_bytes =
      std::min(settings.max_slab_bytes, description.info.max_allocation_bytes);
  return settings;
}

std::vector<std::string> worker_command(Backend backend, std::size_t index) {
  const std::filesystem::path plugin = plugin_path(to_string(backend));
  return {plugin.parent_path() / "build-worker", plugin, std::to_string(index)};
}

}  // namespace

OpenDevice::OpenDevice(backend::Context& its_context, const backend::Description& description,
                       const std::string& id, std::size_t index)
    : context(its_context),
      device_pool(std::make_unique<DriverUpstream>(context, description.info, MemoryKind::device),
                  pool_settings(description, id, MemoryKind::device)),
      pinned_pool(std::make_unique<DriverUpstream>(context, description.info, MemoryKind::pinned),
                  pool_settings(description, id, MemoryKind::pinned)),
      idle_arena(device_pool.open(std::make_shared<memory::Progress>(nullptr))),
      compiler(context, description, id, worker_command(description.info.backend, index)) {
  report_leaks_at_exit(device_pool);
  report_leaks_at_exit(pinned_pool);
}

backend::Queue& OpenDevice::service_queue() {
  std::call_once(service_once_, [&] { service_queue_ = context.create_queue(true); });
  return *service_queue_;
}

const trace::Anchor& OpenDevice::anchor() {
  std::call_once(anchor_once_, [&] {
    // A queue's first command is slow, so the second gives the closer pair of times.
    for (int round = 0; round < 2; ++round) {
      anchor_.event = service_queue().record(true);
      anchor_.event->wait();
      anchor_.host_time = trace::now();
    }
  });
  return anchor_;
}

DeviceState::DeviceState(backend::Driver& driver, std::size_t index, std::string its_id,
                         backend::Context* context)
    : description(driver.devices.at(index)),
      info(description.info),
      id(std::move(its_id)),
      driver_(driver),
      index_(index),
      context_(context) {}

OpenDevice& DeviceState::open() {
  process::require_drivers();
  if (OpenDevice* device = opened()) return *device;
  const std::lock_guard lock(driver_mutex());
  if (opened() == nullptr) {
    require_known_pool_modes();
    trace::start();
    if (context_ == nullptr) context_ = &driver_.open(index_);
    auto* device = new OpenDevice(*context_, description, id, index_);
    device->device_pool.set_limit(info.memory_bytes / sharers_);
    open_.store(device, std::memory_order_release);
  }
  return *opened();
}

void DeviceState::share_among(std::size_t ranks) {
  const std::lock_guard lock(driver_mutex());
  // Selecting the device again leaves a limit that the program has set.
  if (std::exchange(sharers_, ranks) != ranks && opened() != nullptr)
    opened()->device_pool.set_limit(info.memory_bytes / ranks);
}

std::mutex& driver_mutex() {
  static std::mutex mutex;
  return mutex;
}

void require_device(const DeviceState* actual, const DeviceState* expected, const char* what) {
  if (actual == expected) return;
  throw InvalidArgument(fmt::format(
      "{} belongs to {}, but the queue to {}{}; make both from the queue's device()", what,
      actual->id, expected->id, actual->id == expected->id ? " in another context" : ""));
}

}  // namespace detail

const std::string& Device::id() const { return state_->id; }

const DeviceInfo& Device::info() const { return state_->info; }

Pool Device::pool(MemoryKind kind) const {
  return detail::Access::make<Pool>(&state_->open().pool(kind));
}

}  // namespace stoker
