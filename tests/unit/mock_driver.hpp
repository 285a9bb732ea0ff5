#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "memory/pool.hpp"

/// A driver whose queues run only when told to, so that tests choose the order.
namespace mock {

namespace backend = stoker::backend;

/// Decides which driver calls fail.
struct Faults {
  std::function<bool()> strikes = [] { return false; };
  std::size_t calls = 0;

  void call() {
    ++calls;
    if (strikes()) throw stoker::DeviceError("a planted failure");
  }
};

/// Guards all of the driver's state.
inline std::recursive_mutex mutex;

/// The commands of a queue. They outlive it, as on a real device.
struct Stream {
  struct Command {
    std::function<void()> work;
    std::shared_ptr<Stream> awaited{};
    std::size_t awaited_count = 0;
  };

  /// Runs commands until `count` have run, and first whatever they wait for.
  void run_to(std::size_t count) {
    const std::lock_guard lock(mutex);
    while (ran < count && !commands.empty()) {
      const Command command = std::move(commands.front());
      commands.pop_front();
      if (command.awaited) command.awaited->run_to(command.awaited_count);
      if (command.work) command.work();
      ++ran;
    }
  }

  std::deque<Command> commands;
  std::size_t ran = 0;
};

struct Event : backend::Event {
  Event(std::shared_ptr<Stream> its_stream, Faults& its_faults)
      : stream(std::move(its_stream)),
        count(stream->ran + stream->commands.size()),
        faults(its_faults) {}

  bool done() override {
    const std::lock_guard lock(mutex);
    faults.call();
    return stream->ran >= count;
  }
  void wait() override {
    const std::lock_guard lock(mutex);
    faults.call();
    stream->run_to(count);
  }
  backend::Interval since(backend::Event& /*origin*/) override { return {}; }

  std::shared_ptr<Stream> stream;
  std::size_t count;
  Faults& faults;
};

struct Queue : backend::Queue {
  explicit Queue(Faults& its_faults) : faults(its_faults) {}

  void submit(std::function<void()> work) const {
    const std::lock_guard lock(mutex);
    stream->commands.push_back({std::move(work)});
  }
  backend::EventPointer record(bool /*timed*/) override {
    const std::lock_guard lock(mutex);
    faults.call();
    return std::make_shared<Event>(stream, faults);
  }
  void wait(backend::Event& event) override {
    const std::lock_guard lock(mutex);
    faults.call();
    const auto& other = dynamic_cast<Event&>(event);
    if (!ignores_waits) stream->commands.push_back({{}, other.stream, other.count});
  }
  void finish() override { stream->run_to(SIZE_MAX); }

  // The pool submits no work of its own.
  backend::EventPointer copy(backend::Direction /*direction*/, backend::Place /*from*/,
                             backend::Place /*to*/, std::size_t /*bytes*/,
                             bool /*timed*/) override {
    std::abort();
  }
  backend::EventPointer fill(backend::Place /*to*/, std::size_t /*bytes*/,
                             std::string_view /*pattern*/, bool /*timed*/) override {
    std::abort();
  }
  backend::EventPointer launch(backend::Kernel& /*kernel*/, const backend::Launch& /*launch*/,
                               bool /*timed*/) override {
    std::abort();
  }

  Faults& faults;
  const std::shared_ptr<Stream> stream = std::make_shared<Stream>();
  bool ignores_waits = false;
};

/// Hands out addresses that are never used twice and never touched.
struct Memory {
  Faults faults;
  std::size_t capacity = SIZE_MAX;
  bool can_map = false;
  std::size_t held = 0;
  std::size_t ranges = 0;
  std::uintptr_t next = 256;
  std::map<std::uintptr_t, std::size_t> slabs;  ///< and mapped pieces
  std::function<void(std::uintptr_t, std::size_t)> on_release = [](auto, auto) {};

  /// It throws if that would put memory where there is some already.
  bool obtain(std::uintptr_t base, std::size_t bytes) {
    const std::lock_guard lock(mutex);
    faults.call();
    if (held + bytes > capacity) return false;
    if (backed_bytes(base, bytes) != 0) throw std::logic_error("an address is mapped twice");
    held += slabs[base] = bytes;
    return true;
  }
  void release(std::uintptr_t base) {
    const std::lock_guard lock(mutex);
    const auto node = slabs.extract(base);
    held -= node.mapped();
    on_release(node.key(), node.mapped());
  }
  void* take_addresses(std::size_t bytes) {
    const std::lock_guard lock(mutex);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<void*>(std::exchange(next, next + (bytes / 256 + 1) * 256));
  }
  [[nodiscard]] std::size_t backed_bytes(std::uintptr_t first, std::size_t bytes) const {
    std::size_t backed = 0;
    for (auto it = std::reverse_iterator(slabs.lower_bound(first + bytes));
         it != slabs.rend() && it->first + it->second > first; ++it) {
      backed += std::min(it->first + it->second, first + bytes) - std::max(it->first, first);
    }
    return backed;
  }
};

struct AddressRange : backend::AddressRange {
  AddressRange(Memory& its_memory, std::size_t bytes) : memory(its_memory) {
    base = memory.take_addresses(bytes);
    ++memory.ranges;
  }
  AddressRange(const AddressRange&) = delete;
  AddressRange& operator=(const AddressRange&) = delete;
  ~AddressRange() override { --memory.ranges; }

  bool map(std::size_t offset, std::size_t bytes) override {
    return memory.obtain(reinterpret_cast<std::uintptr_t>(base) + offset, bytes);
  }
  void unmap(std::size_t offset, std::size_t /*bytes*/) noexcept override {
    memory.release(reinterpret_cast<std::uintptr_t>(base) + offset);
  }

  Memory& memory;
};

struct Upstream : stoker::memory::Upstream {
  explicit Upstream(Memory& its_memory) : memory(its_memory) {}

  std::optional<backend::Slab> allocate(std::size_t bytes) override {
    void* base = memory.take_addresses(bytes);
    if (!memory.obtain(reinterpret_cast<std::uintptr_t>(base), bytes)) return std::nullopt;
    return backend::Slab{base};
  }
  std::unique_ptr<backend::AddressRange> reserve_addresses(std::size_t bytes) override {
    return memory.can_map ? std::make_unique<AddressRange>(memory, bytes) : nullptr;
  }
  std::optional<std::size_t> free_bytes() override {
    const std::lock_guard lock(mutex);
    return memory.capacity - std::min(memory.capacity, memory.held);
  }
  void release(const backend::Slab& slab) noexcept override {
    memory.release(reinterpret_cast<std::uintptr_t>(slab.base));
  }

  Memory& memory;
};

/// A queue as the pool sees it.
struct Client {
  Client(stoker::memory::Pool& pool, Faults& faults) : queue(faults), arena(pool.open(progress)) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() {
    progress->close();
    arena.pool.close(arena);
  }

  stoker::memory::Block* allocate(std::size_t bytes, std::size_t alignment = 0) {
    return arena.pool.allocate(arena, {bytes, {.alignment = alignment}});
  }
  /// As a launch does it.
  void use(stoker::memory::Block& block, std::function<void()> work = {}) {
    const bool foreign = stoker::memory::Pool::prepare_use(block, *progress);
    queue.submit(std::move(work));
    progress->submitted();
    if (foreign) stoker::memory::Pool::note_use(block, *progress, progress->stamp());
  }

  Queue queue;
  const std::shared_ptr<stoker::memory::Progress> progress =
      std::make_shared<stoker::memory::Progress>(&queue);
  stoker::memory::Arena& arena;
};

inline std::uintptr_t address(const stoker::memory::Block* block) {
  return reinterpret_cast<std::uintptr_t>(block->span->slab.base) + block->offset();
}

}  // namespace mock
