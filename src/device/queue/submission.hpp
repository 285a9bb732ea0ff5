#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "device/queue/queue_state.hpp"

namespace stoker::detail {

/// One piece of work on its way to a queue. Using a buffer through it orders the queue after that
/// buffer's earlier tenants, and its end tells the pool of the new work, even if only part of that
/// was submitted.
class Submission {
 public:
  /// Throws InvalidArgument if this thread is capturing another queue.
  explicit Submission(QueueState& its_queue);
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

  backend::Place use(const Memory& memory);

  /// Null unless the work will run later, in a graph. That capture must be given the command.
  [[nodiscard]] Capture* capture() const { return capture_.get(); }
  /// Whether the graph is Stoker's, so that the driver must not be given the command.
  [[nodiscard]] bool is_stored() const;

  /// Whether the work goes on the timeline, and whether it has the device's times there.
  [[nodiscard]] bool traces() const { return trace::kEnabled && !capture_; }
  [[nodiscard]] bool traces_device() const { return traces() && queue.has_track(); }
  /// Calls `submit`, and shows all that it puts on the queue as one command.
  void traced(std::string_view name, const std::function<void()>& submit) const;

  /// Any thread may call it, with places that `use` has given.
  void copy(backend::Direction direction, backend::Place from, backend::Place to,
            std::size_t bytes) const;

  QueueState& queue;

 private:
  std::shared_ptr<Capture> capture_;
  std::vector<memory::Block*> foreign_;  ///< allocated on other queues
};

}  // namespace stoker::detail
