#include "stoker/queue.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "base/process.hpp"
#include "device/buffer/pool_debugging.hpp"
#include "device/discovery/registry.hpp"
#include "device/graph/capture.hpp"
#include "device/queue/queue_state.hpp"
#include "stoker/detail/native.hpp"

namespace stoker {
namespace detail {
namespace {

/// A CPU driver runs kernels on threads of this process, which must not outlast its static objects.
void drain_at_exit(const std::shared_ptr<memory::Progress>& queue) {
  static std::mutex mutex;
  static auto* const queues = [] {
    auto* all = new std::vector<std::shared_ptr<memory::Progress>>;
    process::at_exit(process::Stage::drain_queues, [all] {
      const std::lock_guard lock(mutex);
      for (const auto& progress : *all) progress->wait(progress->stamp());
    });
    return all;
  }();
  const std::lock_guard lock(mutex);
  std::erase_if(*queues, [](const auto& progress) {
    return progress.use_count() == 1 && progress->poll(progress->stamp());
  });
  queues->push_back(queue);
}

}  // namespace

QueueState::QueueState(DeviceState& its_device, std::unique_ptr<backend::Queue> its_queue,
                       bool is_timed)
    : device(its_device),
      queue(std::move(its_queue)),
      progress(std::make_shared<memory::Progress>(queue.get())),
      timed(is_timed),
      failures_seen(device.open().failed_collectives.count()) {
  process::watch();
  OpenDevice& open = device.open();
  if (trace::kEnabled && queue->can_time) {
    static std::atomic<std::size_t> count{0};
    track_ =
        trace::DeviceTrack::open(fmt::format("{} queue {}", device.id, ++count), open.anchor());
  }
  device_arena_ = &open.device_pool.open(progress);
  pinned_arena_ = &open.pinned_pool.open(progress);
  if (device.info.kind == DeviceKind::cpu) drain_at_exit(progress);
}

QueueState::~QueueState() {
  if (!process::drivers_usable()) {
    // Both hold objects of the driver, which may no longer be called to release them.
    static_cast<void>(queue.release());
    static_cast<void>(new (std::nothrow) std::shared_ptr(progress));
    return;
  }
  fault_flags.take();
  progress->close();
  device_arena_->pool.close(*device_arena_);
  pinned_arena_->pool.close(*pinned_arena_);
  // Only OpenCL has these, and it keeps a buffer until the commands that use it are done.
  for (const auto& [slab, bytes] : constants) device.opened()->context.release(slab);
}

void QueueState::trace_finish(std::int64_t start) const {
  trace::span(trace::thread_row(), "wait", "finish", start, trace::now());
  // A crash from here on does not lose the commands that have run.
  if (track_) track_->write_finished(false);
}

void QueueState::trace(trace::Command command) const {
  if (track_) {
    track_->add(std::move(command));
  } else {
    trace::span(trace::thread_row(), "untimed", command.name, trace::now(), trace::now(),
                {{command.unit, command.amount}});
  }
}

namespace {

void require_backend_of(const DeviceState& device, Backend backend, const char* what) {
  if (device.info.backend == backend) return;
  throw InvalidArgument(fmt::format("{} is on {}, so it has no {} handle; select a {}: device",
                                    what, device.id, to_string(backend), to_string(backend)));
}

backend::DefaultQueue& default_queue_of(DeviceState& device) {
  backend::DefaultQueue* ability = device.open().context.default_queue();
  if (ability != nullptr) return *ability;
  throw InvalidArgument(
      fmt::format("{} has no queue that other libraries share; select a cuda: device", device.id));
}

}  // namespace

Queue wrap_queue(Backend backend, void* native) {
  AdoptedQueue adopted = adopt_queue(backend, native);
  const bool timed = adopted.queue->can_time;
  auto state = std::make_shared<QueueState>(*adopted.device, std::move(adopted.queue), timed);
  state->progress->expose();
  return Access::make<Queue>(std::move(state));
}

Queue default_cuda_queue(const Device& device) {
  DeviceState& state = *Access::state(device);
  auto queue = std::make_shared<QueueState>(state, default_queue_of(state).wrap(), true);
  queue->progress->expose();
  return Access::make<Queue>(std::move(queue));
}

void finish_cuda_context(const Device& device) {
  default_queue_of(*Access::state(device)).finish_every_queue();
}

void* native_queue(const Queue& queue, Backend backend) {
  QueueState& state = *Access::state(queue);
  require_backend_of(state.device, backend, "the queue");
  state.progress->expose();
  return state.queue->native;
}

void require_backend(const Memory& memory, Backend backend) {
  require_live(memory);
  if (memory.device != nullptr) require_backend_of(*memory.device, backend, "the buffer");
}

Memory native_memory(const Queue& queue, Backend backend, void* base, std::size_t count,
                     std::size_t element_bytes) {
  DeviceState& device = Access::state(queue)->device;
  require_backend_of(device, backend, "the queue");
  if (count > SIZE_MAX / element_bytes || (base == nullptr && count != 0)) {
    throw InvalidArgument(fmt::format("there cannot be {} elements at {}", count, base));
  }
  return {&device, nullptr, base, 0, count * element_bytes};
}

}  // namespace detail

Queue::Queue(const Device& device, const QueueOptions& options) {
  detail::DeviceState& state = *detail::Access::state(device);
  // The tuner prefers device times, but only where they are free: profiling slows every launch of a
  // CPU driver and of SYCL.
  const bool is_free = state.info.kind != DeviceKind::cpu && state.info.backend != Backend::sycl;
  const bool profiled = options.timed || trace::kEnabled || is_free;
  state_ = std::make_shared<detail::QueueState>(state, state.open().context.create_queue(profiled),
                                                options.timed);
}

Device Queue::device() const { return state_->device.handle(); }

Event Queue::record() const {
  process::require_drivers();
  detail::Capture::refuse_waiting(*state_);
  return detail::Access::make<Event>(std::make_shared<const detail::EventState>(
      detail::EventState{&state_->device, state_->progress, state_->progress->record(state_->timed),
                         state_->timed, state_->failures_seen}));
}

void Queue::wait(const Event& event) const {
  process::require_drivers();
  detail::Capture::refuse_waiting(*state_);
  const detail::EventState& other = *detail::Access::state(event);
  detail::require_device(other.device, &state_->device, "the event");
  state_->progress->follow(*other.queue, other.marker);
}

void Queue::finish() const {
  process::require_drivers();
  detail::Capture::refuse_waiting(*state_);
  const std::int64_t start = trace::kEnabled ? trace::now() : 0;
  detail::finish_and_read_flags(*state_);
  if (trace::kEnabled) state_->trace_finish(start);
  if (detail::kPoolDebugging.check) detail::throw_if_guards_were_damaged();
}

bool Event::done() const {
  process::require_drivers();
  const bool done = state_->marker.event->done();
  if (done) state_->queue->note_completed(state_->marker.epoch);
  return done;
}

void Event::wait() const {
  process::require_drivers();
  const std::int64_t start = trace::kEnabled ? trace::now() : 0;
  state_->marker.event->wait();
  if (trace::kEnabled) trace::span(trace::thread_row(), "wait", "event", start, trace::now());
  state_->queue->note_completed(state_->marker.epoch);
  const detail::FailedCollectives& failed = state_->device->open().failed_collectives;
  if (failed.count() != state_->failures_seen) failed.throw_latest();
}

double Event::seconds_since(const Event& start) const {
  if (!state_->timed || !start.state_->timed) {
    throw InvalidArgument(
        "an event has no time, as its queue is not timed; make the queue with {.timed = true}, or "
        "turn profiling on in the native queue that it wraps");
  }
  detail::require_device(start.state_->device, state_->device, "the earlier event");
  start.wait();
  wait();
  return static_cast<double>(state_->marker.event->since(*start.state_->marker.event).end) / 1e9;
}

}  // namespace stoker
