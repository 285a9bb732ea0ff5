#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "stoker/queue.hpp"

/// Some bad input, such as an index out of range, shows only on the device, and an algorithm never
/// waits to hear of it. Its kernel sets a flag instead, and the queue reads its flags whenever the
/// program waits for it anyway.
namespace stoker::detail {

struct FaultFlag {
  std::string message;
  Buffer<std::uint32_t> word;
};

void clear(backend::Queue& queue, const FaultFlag& flag);

/// The flags of one queue that have yet to be read. Thread-safe.
class FaultFlags {
 public:
  using Flags = std::vector<std::shared_ptr<FaultFlag>>;

  /// Null if no flag has this message.
  std::shared_ptr<FaultFlag> find(const std::string& message);
  void add(const std::shared_ptr<FaultFlag>& flag);
  /// For the flag of a native graph, which may have run at any time.
  void watch_for_life(const std::shared_ptr<FaultFlag>& flag);
  Flags take();

 private:
  std::mutex mutex_;
  Flags flags_;
  std::vector<std::weak_ptr<FaultFlag>> lasting_;
};

/// A flag for the launches that are submitted while this lives. Calls with one message share a
/// flag until it is read, so a loop of them costs nothing more.
class FaultWatch {
 public:
  /// `queue` must outlive it.
  FaultWatch(const Queue& queue, const std::string& message);
  FaultWatch(const FaultWatch&) = delete;
  FaultWatch& operator=(const FaultWatch&) = delete;
  /// Hands the flag to the queue only now, as another thread may have read it before the launches.
  ~FaultWatch();

  /// A kernel writes any value but zero to it.
  [[nodiscard]] View<std::uint32_t> flag() const { return flag_->word.view(); }

 private:
  FaultFlags* flags_ = nullptr;  ///< null in a capture, whose replays hand over the flag
  std::shared_ptr<FaultFlag> flag_;
};

/// Waits for the queue. Throws InvalidArgument, once, if a flag has been set, and
/// CollectiveError, once, if a collective on the device has failed.
void finish_and_read_flags(QueueState& queue);

}  // namespace stoker::detail
