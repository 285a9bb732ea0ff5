#pragma once

#include <memory>
#include <vector>

#include "backend/graphs.hpp"
#include "device/graph/bindings.hpp"

namespace stoker::detail {

/// How a graph's commands reach one queue whose driver has graphs: as stretches that the driver
/// keeps, with the commands that it cannot keep between them.
class Schedule {
 public:
  /// The capture and the bindings must outlive it.
  Schedule(const Capture& capture, Bindings& bindings, const Queue& queue);

  [[nodiscard]] bool is_for(const Queue& queue) const;
  /// Runs every command as the bindings now have it. No capture may be under way.
  void replay(const Queue& queue);

 private:
  /// Without a graph, its commands are submitted one by one.
  struct Stretch {
    std::size_t first;
    std::size_t end;
    std::unique_ptr<backend::Graph> graph{};
  };
  /// Where a command is among the driver's graphs.
  struct Placing {
    backend::Graph* graph = nullptr;
    std::size_t first_launch = 0;
    Shape group{};
    /// It has changed, and the driver cannot change it in place. So it stays outside from now on.
    bool varies = false;
  };

  [[nodiscard]] bool is_still_tuned() const;
  [[nodiscard]] bool can_keep(std::size_t command) const;
  void apply_changes(Submission& submission);
  void divide(Submission& submission);
  void record(Submission& submission, Stretch& stretch);

  const Capture& capture_;
  Bindings& bindings_;
  const std::shared_ptr<memory::Progress> queue_;
  backend::Graphs& graphs_;  ///< only while that queue lives
  std::size_t direct_replays_ = 0;
  std::vector<Stretch> stretches_;  ///< empty until they are made, or while they must be made again
  std::vector<Placing> placings_;
};

}  // namespace stoker::detail
