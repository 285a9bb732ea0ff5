#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "device/queue/commands.hpp"
#include "device/queue/queue_state.hpp"

namespace stoker::detail {

/// The work of one queue that will run later, with all that it needs until then. Either Stoker
/// stores that work, or the capture is native: the program has begun it on the driver's queue, and
/// the driver stores the work.
class Capture {
 public:
  /// False for nearly every call, and cheap to ask.
  static bool is_possible(const QueueState& queue) {
    return is_storing() || queue.queue->exposed.load(std::memory_order_relaxed);
  }
  /// Null if this thread's work on the queue is to run now.
  static std::shared_ptr<Capture> of(QueueState& queue) {
    return is_possible(queue) ? find(queue) : nullptr;
  }
  /// Calls `work`, while this thread's commands for the queue are stored.
  static std::shared_ptr<Capture> run(QueueState& queue, const std::function<void()>& work);

  /// Throws InvalidArgument inside `run`. `what` completes the words "cannot".
  static void refuse(const char* what) {
    if (is_storing()) throw_refusal(what);
  }
  /// That for a wait or an event, which a native capture of the queue does not allow either.
  static void refuse_waiting(QueueState& queue);

  /// `native_number` is 0 unless the capture is native.
  Capture(QueueState& queue, std::uint64_t native_number);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  [[nodiscard]] bool is_native() const { return native_number_ != 0; }

  // These are for the time of the capture, in which its queue lives.
  void add(Command command);
  /// Becomes an owner of the memory's block.
  void hold(const Memory& memory);
  /// Device memory that no work outside this capture is given before the capture is destroyed. It
  /// may be that of an earlier buffer of the capture, which has been dropped.
  Memory allocate(const memory::Request& request);
  /// The flag that the work sets for this fault. It is clear before the first run.
  std::shared_ptr<FaultFlag> flag(const std::string& message);
  /// For a graph that is replayed inside this capture.
  void adopt(const FaultFlags::Flags& more);

  // These are for afterwards.
  DeviceState& device;
  std::vector<Command> commands;
  std::unordered_map<memory::Block*, Memory> held;
  FaultFlags::Flags flags;

 private:
  static std::shared_ptr<Capture> find(QueueState& queue);
  [[noreturn]] static void throw_refusal(const char* what);

  /// A library's thread-local variable costs a call to read, so the count is asked first.
  static bool is_storing() {
    return storing_threads.load(std::memory_order_relaxed) != 0 && current != nullptr;
  }

  static inline std::atomic<std::size_t> storing_threads{0};
  static inline thread_local const std::shared_ptr<Capture>* current = nullptr;

  QueueState* const queue_;
  const std::uint64_t native_number_;
  /// Every thread takes part in a native capture.
  std::recursive_mutex mutex_;
  std::multimap<std::size_t, Memory> allocated_;  ///< by size
};

}  // namespace stoker::detail
