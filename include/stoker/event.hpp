#pragma once

#include <memory>
#include <utility>

#include "stoker/detail/forward.hpp"

namespace stoker {

/// A point in a queue. A cheap handle, safe to share between threads; it may outlive the queue.
class STOKER_API Event {
 public:
  /// Whether all the work before this point has finished. Never blocks.
  [[nodiscard]] bool done() const;
  /// Blocks until all the work before this point has finished.
  void wait() const;
  /// Waits for both events, and gives the time between them by the device's clock. Both must come
  /// from timed queues of one device.
  [[nodiscard]] double seconds_since(const Event& start) const;

 private:
  friend detail::Access;
  explicit Event(std::shared_ptr<const detail::EventState> state) : state_(std::move(state)) {}
  std::shared_ptr<const detail::EventState> state_;
};

}  // namespace stoker
