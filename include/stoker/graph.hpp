#pragma once

#include <memory>
#include <utility>

#include "stoker/buffer.hpp"
#include "stoker/detail/access.hpp"

namespace stoker {

/// Work that Queue::capture has recorded, for Queue::replay to run any number of times.
///
///     stoker::Graph step = queue.capture([&] {
///       queue.launch(forces, {count}, positions, pull);
///       queue.launch(advance, {count}, positions, pull);
///     });
///     for (int round = 0; round < 1000; ++round) queue.replay(step);
///
/// It keeps the pooled buffers that the work uses. A cheap handle, safe to share between threads.
/// Dropping the last one does not wait: replays that are queued still run.
class Graph {
 private:
  friend detail::Access;
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::GraphState> state_;
};

/// For one replay: `instead` takes the place of `captured`, and of each slice of it.
class Replacement {
 public:
  template <class T, MemoryKind Kind>
  Replacement(const View<T, Kind>& captured, const View<T, Kind>& instead)
      : state_(detail::Access::memory(captured), detail::Access::memory(instead)) {}

 private:
  friend detail::Access;
  std::pair<detail::Memory, detail::Memory> state_;
};

}  // namespace stoker
