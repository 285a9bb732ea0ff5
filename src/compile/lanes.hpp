#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "compile/worker_process.hpp"

namespace stoker::compile {

/// Where a batch compiles: in a worker process or, if null, in this one.
using Lane = std::unique_ptr<WorkerProcess>;

/// The lanes of one compiler. A driver that builds one thing at a time has this process for one
/// lane, and a worker process for each other. Used under the scheduler's mutex.
class Lanes {
 public:
  explicit Lanes(const Compiler& compiler) : compiler_(compiler) {}

  /// How many are worth having for work of this cost.
  [[nodiscard]] std::size_t worth_having(std::size_t cost, const BuildSettings& settings) const;
  /// Empty if every lane is busy.
  std::optional<Lane> take();
  void give_back(Lane lane);
  /// Starts a process, with `lock` released, if there are fewer than `wanted` lanes. Returns
  /// whether it tried. A process that fails to start is the last to be tried.
  bool add(std::unique_lock<std::mutex>& lock, std::size_t wanted);

 private:
  const Compiler& compiler_;
  std::vector<Lane> idle_;
  bool own_is_busy_ = false;
  std::size_t processes_ = 0;
  std::size_t starting_ = 0;
  bool cannot_start_ = false;
};

}  // namespace stoker::compile
