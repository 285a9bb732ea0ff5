#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "base/process.hpp"
#include "device/buffer/allocation.hpp"
#include "device/buffer/pool_debugging.hpp"
#include "device/graph/capture.hpp"
#include "device/queue/queue_state.hpp"
#include "stoker/allocator.hpp"

namespace stoker {
namespace detail {
namespace {

void trace_pool(memory::Pool& pool, const char* verb, std::int64_t start, std::size_t bytes) {
  trace::span(trace::thread_row(), "allocation", verb, start, trace::now(), {{"bytes", bytes}});
  const PoolStatistics now = pool.totals();
  trace::counter(pool.settings().name,
                 {{"live", now.live_bytes}, {"reserved", now.reserved_bytes}});
}

/// The pool hands out a block whose last tenant's work may still run, and counts on the queue's
/// order. A queue without that order needs a barrier before the new tenant's work.
void order_after_last_tenant(QueueState& state, memory::Block* block) {
  try {
    state.progress->end_epoch(block->epoch);
  } catch (...) {
    memory::Pool::free(block);
    throw;
  }
}

}  // namespace

Memory allocate_in(DeviceState& device, memory::Arena& arena, const memory::Request& request) {
  if (kPoolDebugging.check) return allocate_guarded(device, arena, request);
  const std::int64_t start = trace::kEnabled ? trace::now() : 0;
  memory::Block* block = arena.pool.allocate(arena, request);
  if (trace::kEnabled) trace_pool(arena.pool, "allocate", start, request.bytes);
  return {&device,         block,         block->span->slab.base,
          block->offset(), request.bytes, block->generation};
}

Memory allocate(const Queue& queue, MemoryKind kind, std::size_t count, std::size_t element_bytes,
                const AllocationOptions& options, Site site) {
  process::require_drivers();
  QueueState& state = *Access::state(queue);
  memory::Arena& arena = state.arena(kind);
  memory::Request request{0, options, site};
  if (__builtin_mul_overflow(count, element_bytes, &request.bytes)) {
    throw OutOfMemory(
        fmt::format("cannot allocate {} elements of {} bytes in {}: the size overflows", count,
                    element_bytes, arena.pool.settings().name));
  }
  if (request.bytes == 0) return {.device = &state.device};
  if (kind == MemoryKind::device && Capture::is_possible(state)) {
    if (const auto capture = Capture::of(state)) return capture->allocate(request);
  }
  const Memory memory = allocate_in(state.device, arena, request);
  if (state.queue->overlaps_native_work) order_after_last_tenant(state, memory.block);
  return memory;
}

void release(memory::Block* block) noexcept {
  if (!process::drivers_usable() || memory::Pool::remove_owner(*block)) return;
  if (kPoolDebugging.check) inspect_guarded(*block);
  if (!trace::kEnabled) return memory::Pool::free(block);
  memory::Pool& pool = block->span->arena->pool;
  const std::size_t bytes = block->requested();
  const std::int64_t start = trace::now();
  memory::Pool::free(block);
  trace_pool(pool, "free", start, bytes);
}

void throw_buffer_is_gone() {
  throw InvalidArgument(
      "this view's buffer has been dropped, and its memory may hold something else by now; keep "
      "the buffer for as long as its views are used");
}

struct SharedOwner::Count {
  memory::Block* block;
  std::atomic<std::size_t> owners{1};
};

SharedOwner::SharedOwner(memory::Block* block) : count_(new Count{block}) {}

void SharedOwner::add_owner(Count* count) noexcept { ++count->owners; }

void SharedOwner::remove_owner(Count* count) noexcept {
  if (--count->owners != 0) return;
  release(count->block);
  delete count;
}

void declare_use(const Memory& memory, const Queue& queue) {
  process::require_drivers();
  require_live(memory);
  if (memory.block == nullptr) return;
  QueueState& state = *Access::state(queue);
  require_device(memory.device, &state.device, "the buffer");
  if (const auto capture = Capture::of(state)) {
    capture->hold(memory);
    if (memory.block->span->arena->queue != state.progress)
      memory::Pool::note_use(*memory.block, *state.progress, memory::Use::kUntilFreed);
  } else if (memory::Pool::prepare_use(*memory.block, *state.progress)) {
    memory::Pool::note_use(*memory.block, *state.progress, memory::Use::kUntilFreed);
  }
}

void* device_address(const Memory& memory) {
  require_live(memory);
  if (memory.base == nullptr) return nullptr;
  if (!memory.device->description.target.features.has_pointers) {
    throw InvalidArgument(fmt::format(
        "device memory of {} has no address; opencl_memory in stoker/opencl.hpp gives its cl_mem",
        memory.device->id));
  }
  return static_cast<char*>(memory.base) + memory.offset;
}

Memory slice(const Memory& memory, std::size_t first, std::size_t count,
             std::size_t element_bytes) {
  const std::size_t size = memory.bytes / element_bytes;
  if (first > size || count > size - first) {
    throw InvalidArgument(
        fmt::format("a slice of {} elements from {} does not fit in {}", count, first, size));
  }
  Memory part = memory;
  part.offset += first * element_bytes;
  part.bytes = count * element_bytes;
  return part;
}

void* allocate_raw(const Queue& queue, MemoryKind kind, std::size_t count,
                   std::size_t element_bytes, const AllocationOptions& options, Site site) {
  const Memory memory = allocate(queue, kind, count, element_bytes, options, site);
  if (memory.block == nullptr) return nullptr;
  try {
    void* pointer = kind == MemoryKind::device ? device_address(memory)
                                               : static_cast<char*>(memory.base) + memory.offset;
    OpenDevice& device = memory.device->open();
    const std::lock_guard lock(device.raw_mutex);
    device.raw_blocks.emplace(pointer, memory);
    return pointer;
  } catch (...) {
    release(memory.block);
    throw;
  }
}

}  // namespace detail

void free_raw(const Queue& queue, void* pointer) {
  if (pointer == nullptr || !process::drivers_usable()) return;
  detail::QueueState& state = *detail::Access::state(queue);
  detail::OpenDevice& device = state.device.open();
  std::unique_lock lock(device.raw_mutex);
  const auto found = device.raw_blocks.extract(pointer);
  lock.unlock();
  if (!found) {
    throw InvalidArgument(
        fmt::format("{} is not a live pointer from allocate_raw on {}", pointer, state.device.id));
  }
  memory::Block& block = *found.mapped().block;
  if (block.span->arena->queue != state.progress) {
    memory::Pool::note_use(block, *state.progress, memory::Use::kUntilFreed);
  }
  detail::release(&block);
}

namespace {

memory::Pool& usable(memory::Pool* pool) {
  process::require_drivers();
  return *pool;
}

}  // namespace

PoolStatistics Pool::statistics() const { return usable(state_).statistics(); }

std::size_t Pool::available_bytes() const { return usable(state_).available_bytes(); }

std::vector<Owner> Pool::owners() const { return usable(state_).owners(); }

void Pool::reset_peaks() const { usable(state_).reset_peaks(); }

void Pool::reserve(std::size_t bytes) const { usable(state_).reserve(bytes); }

std::size_t Pool::trim() const { return usable(state_).trim(); }

void Pool::set_limit(std::size_t bytes) const { usable(state_).set_limit(bytes); }

void Pool::set_limit_share(double share) const {
  if (std::isnan(share) || share <= 0 || share > 1) {
    throw InvalidArgument(
        fmt::format("a pool's share must be above 0 and at most 1, not {}", share));
  }
  set_limit(static_cast<std::size_t>(share * static_cast<double>(state_->settings().total_bytes)));
}

void Pool::on_out_of_memory(std::function<bool(std::size_t)> handler) const {
  usable(state_).on_out_of_memory(std::move(handler));
}

}  // namespace stoker
