#include "device/graph/capture.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "device/buffer/addresses.hpp"
#include "device/buffer/allocation.hpp"
#include "device/image/image_state.hpp"

namespace stoker::detail {

std::shared_ptr<Capture> Capture::find(QueueState& queue) {
  if (is_storing() && (*current)->queue_ == &queue) return *current;
  const std::uint64_t number = queue.queue->exposed ? queue.queue->native_capture() : 0;
  if (number == 0) return nullptr;
  const std::lock_guard lock(queue.native_capture_mutex);
  std::shared_ptr<Capture> capture = queue.native_capture.lock();
  if (capture && capture->native_number_ == number) return capture;
  capture = std::make_shared<Capture>(queue, number);
  queue.queue->keep_with_native_capture(capture);
  queue.native_capture = capture;
  return capture;
}

std::shared_ptr<Capture> Capture::run(QueueState& queue, const std::function<void()>& work) {
  if (is_storing() || of(queue)) throw_refusal("begin another capture");
  auto capture = std::make_shared<Capture>(queue, 0);
  struct Storing {
    explicit Storing(const std::shared_ptr<Capture>& into) {
      current = &into;
      ++storing_threads;
    }
    Storing(const Storing&) = delete;
    Storing& operator=(const Storing&) = delete;
    ~Storing() {
      current = nullptr;
      --storing_threads;
    }
  };
  const Storing storing(capture);
  work();
  return capture;
}

void Capture::refuse_waiting(QueueState& queue) {
  if (is_storing() || of(queue)) throw_refusal("wait, download or use an event");
}

void Capture::throw_refusal(const char* what) {
  throw InvalidArgument(fmt::format(
      "cannot {} inside a capture, whose work does not run until it is replayed; do that before "
      "the capture or after it",
      what));
}

Capture::Capture(QueueState& queue, std::uint64_t native_number)
    : device(queue.device), queue_(&queue), native_number_(native_number) {}

Capture::~Capture() {
  for (const auto& [block, memory] : held) release(block);
}

void Capture::add(Command command) {
  const std::lock_guard lock(mutex_);
  for (const Memory* buffer : buffers_of(command)) hold(*buffer);
  if (const auto* launch = std::get_if<StoredLaunch>(&command)) {
    for (const Argument& argument : launch->arguments) {
      if (const auto& image = Access::state(argument).image) hold(Access::memory(image->pooled));
    }
  }
  commands.push_back(std::move(command));
}

void Capture::hold(const Memory& memory) {
  queue_->require_usable(memory);
  const std::lock_guard lock(mutex_);
  memory::Block* block = memory.block;
  if (block == nullptr || held.contains(block)) return;
  // Stoker will not see the native graph run, so it cannot order that after the earlier tenants.
  memory::Progress& allocator = *block->span->arena->queue;
  if (is_native() && &allocator != queue_->progress.get()) allocator.wait(block->epoch);
  held.emplace(block, memory);
  memory::Pool::add_owner(*block);
}

Memory Capture::allocate(const memory::Request& request) {
  // A far larger block would be wasted on a buffer that outlasts the graph.
  constexpr std::size_t kMostSpare = 4;
  const std::lock_guard lock(mutex_);
  const std::size_t alignment = std::max<std::size_t>(request.options.alignment, 1);
  for (auto it = allocated_.lower_bound(request.bytes);
       it != allocated_.end() && it->first / kMostSpare <= request.bytes; ++it) {
    Memory earlier = it->second;
    if (start_of(earlier) % alignment != 0 ||
        !memory::Pool::is_exclusive(*earlier.block, *queue_->progress))
      continue;
    memory::Pool::add_owner(*earlier.block);
    earlier.bytes = request.bytes;
    return earlier;
  }

  // A native graph may run on any queue, with nothing to order it after this one's earlier work.
  memory::Arena& arena = is_native() ? device.open().idle_arena : queue_->arena(MemoryKind::device);
  const Buffer<char> undo(allocate_in(device, arena, request));
  const Memory memory = Access::memory(undo);
  hold(memory);
  allocated_.emplace(request.bytes, memory);
  // As ever, the native work of the allocating queue needs no declaration.
  if (is_native())
    memory::Pool::note_use(*memory.block, *queue_->progress, memory::Use::kUntilFreed);
  memory::Pool::add_owner(*memory.block);
  return memory;
}

std::shared_ptr<FaultFlag> Capture::flag(const std::string& message) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(flags, message, &FaultFlag::message);
  if (known != flags.end()) return *known;
  // Whatever this queue were given now would be captured, so another one clears the word.
  OpenDevice& open = device.open();
  auto made = std::make_shared<FaultFlag>(FaultFlag{
      message,
      Buffer<std::uint32_t>(allocate_in(device, open.idle_arena, {sizeof(std::uint32_t)}))});
  clear(open.service_queue(), *made);
  open.service_queue().finish();
  adopt({made});
  return made;
}

void Capture::adopt(const FaultFlags::Flags& more) {
  const std::lock_guard lock(mutex_);
  for (const auto& flag : more) {
    if (std::ranges::find(flags, flag) != flags.end()) continue;
    flags.push_back(flag);
    if (is_native()) queue_->fault_flags.watch_for_life(flag);
  }
}

}  // namespace stoker::detail
