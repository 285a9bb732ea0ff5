#include "stoker/graph.hpp"

#include <optional>

#include "base/process.hpp"
#include "device/graph/schedule.hpp"
#include "device/queue/submission.hpp"
#include "stoker/trace.hpp"

namespace stoker {
namespace detail {

class GraphState {
 public:
  explicit GraphState(std::shared_ptr<Capture> capture)
      : capture_(std::move(capture)), bindings_(*capture_) {}

  void replay(const Queue& queue, const std::vector<Replacement>& replacements) {
    QueueState& state = *Access::state(queue);
    require_device(&capture_->device, &state.device, "the graph");
    const Submission submission(state);
    const Span span("replay");
    const std::lock_guard lock(mutex_);
    bindings_.update(replacements);
    if (Capture* outer = submission.capture()) {
      outer->adopt(capture_->flags);
      return submit_each(queue);
    }

    // Replays share the temporaries, so one on another queue follows the last.
    if (last_queue_ && last_queue_ != state.progress)
      state.progress->follow(*last_queue_, last_queue_->stamp());
    last_queue_ = state.progress;
    if (!schedule_ && state.queue->graphs() != nullptr)
      schedule_.emplace(*capture_, bindings_, queue);
    if (schedule_ && schedule_->is_for(queue)) {
      schedule_->replay(queue);
    } else {
      submit_each(queue);
    }
    state.progress->submitted();
    for (const auto& flag : capture_->flags) state.fault_flags.add(flag);
  }

 private:
  void submit_each(const Queue& queue) const {
    for (const Command& command : capture_->commands) submit(queue, command);
  }

  const std::shared_ptr<Capture> capture_;
  std::mutex mutex_;
  Bindings bindings_;
  std::shared_ptr<memory::Progress> last_queue_;
  std::optional<Schedule> schedule_;  ///< for the first queue to replay it, if that has graphs
};

}  // namespace detail

Graph Queue::capture(const std::function<void()>& work) const {
  process::require_drivers();
  // It holds objects of the driver, which at some times may not be called to release them.
  const auto destroy = [](detail::GraphState* graph) {
    if (process::drivers_usable()) delete graph;
  };
  return detail::Access::make<Graph>(std::shared_ptr<detail::GraphState>(
      new detail::GraphState(detail::Capture::run(*state_, work)), destroy));
}

void Queue::replay(const Graph& graph, const std::vector<Replacement>& replacements) const {
  detail::Access::state(graph)->replay(*this, replacements);
}

bool Queue::is_capturing() const {
  process::require_drivers();
  return detail::Capture::of(*state_) != nullptr;
}

}  // namespace stoker
