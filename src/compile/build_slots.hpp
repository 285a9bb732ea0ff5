#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "compile/worker_process.hpp"

namespace stoker::compile {

/// Where a batch compiles: in a worker process or, if null, in this one.
using BuildSlot = std::unique_ptr<WorkerProcess>;

/// The slots of one compiler. A driver that builds one thing at a time has this process for one
/// slot, and a worker process for each other. Used under the scheduler's mutex.
class BuildSlots {
 public:
  explicit BuildSlots(const Compiler& compiler) : compiler_(compiler) {}

  /// How many are worth having for work of this cost.
  [[nodiscard]] std::size_t worth_having(std::size_t cost, const BuildSettings& settings) const;
  /// Empty if every slot is busy.
  std::optional<BuildSlot> take();
  void give_back(BuildSlot slot);
  /// Starts a process, with `lock` released, if there are fewer than `wanted` slots. Returns
  /// whether it tried. A process that fails to start is the last to be tried.
  bool add(std::unique_lock<std::mutex>& lock, std::size_t wanted);

 private:
  const Compiler& compiler_;
  std::vector<BuildSlot> idle_;
  bool own_is_busy_ = false;
  std::size_t processes_ = 0;
  std::size_t starting_ = 0;
  bool cannot_start_ = false;
};

}  // namespace stoker::compile
