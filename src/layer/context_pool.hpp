#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "layer/dispatch.hpp"

namespace stoker::layer {

/// The buffers that a program has released in one context, kept for requests of the same size and
/// flags. They are whole buffers of the driver's, so every query, bound and error stays the
/// driver's.
///
/// A released buffer may still have commands queued, and its next owner's must come after them:
/// - While the context has had one in-order queue and no user event, the queue's order ensures it.
/// - Afterwards a release puts a marker on every queue, and the buffer waits for all of them.
///
/// Thread-safe.
class ContextPool {
 public:
  struct Buffer {
    cl_mem handle;
    std::size_t bytes;
    cl_mem_flags flags;
    std::int64_t nanoseconds;  ///< that the driver took to make it
  };

  ContextPool(const Dispatch& driver, std::size_t limit_bytes)
      : driver_(driver), limit_bytes_(limit_bytes) {}

  std::optional<Buffer> take(std::size_t bytes, cl_mem_flags flags);
  /// Takes over the last reference to the buffer.
  void give(const Buffer& buffer);
  /// Returns the idle buffers to the driver, and whether there were any.
  bool trim();
  /// Trims, and keeps nothing from now on.
  void close();

  /// Call before the program gets the queue.
  void add_queue(cl_command_queue queue, bool is_in_order);
  /// Call before the program's last reference to the queue goes.
  void remove_queue(cl_command_queue queue);
  /// Call before anything can order commands in another way than one queue does. It waits for the
  /// earlier owners of buffers that were handed on. No user event exists yet to block that wait.
  void stop_relying_on_order();

 private:
  using Event = std::shared_ptr<_cl_event>;
  using Markers = std::vector<Event>;
  using Key = std::pair<std::size_t, cl_mem_flags>;

  struct Idle {
    Buffer buffer;
    Markers markers;
  };
  using IdleList = std::list<Idle>;

  /// Null if the driver refuses.
  [[nodiscard]] Event mark(cl_command_queue queue) const;
  /// Events that end after all the context's commands so far. A null one never ends.
  Markers mark_all();
  [[nodiscard]] bool is_done(const Event& event) const;
  /// Call with the mutex held.
  void move_out(IdleList::iterator idle, IdleList& to);
  void release(const IdleList& list) const;

  const Dispatch& driver_;
  const std::size_t limit_bytes_;

  std::mutex mutex_;
  bool is_closed_ = false;
  bool relies_on_order_ = true;
  bool has_had_queue_ = false;
  bool has_unfenced_reuse_ = false;  ///< a buffer was handed on without a wait for its markers
  /// Each holds a reference, so that a marker can be put on it while another thread removes it.
  std::vector<std::shared_ptr<_cl_command_queue>> queues_;
  Markers of_removed_queues_;
  IdleList idle_;  ///< oldest first
  std::multimap<Key, IdleList::iterator> by_key_;
  std::size_t idle_bytes_ = 0;
};

}  // namespace stoker::layer
