#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "compile/build_slots.hpp"
#include "compile/steps.hpp"
#include "stoker/builds.hpp"

namespace stoker::compile {

/// Runs the builds of the whole process. Workers first prepare every job, which is quick, so that
/// batches can be cut to size; then they compile batches, longest first. Slow binaries are
/// stored last, and take no worker's place. Thread-safe.
class Scheduler {
 public:
  static Scheduler& instance();

  void configure(BuildSettings settings);
  /// The cache that the settings name, even if builds do not use it.
  std::shared_ptr<DiskCache> cache();

  /// With `caller_waits`, no worker is started: the caller's `wait` is about to do the work.
  void submit(std::span<const JobPointer> jobs, bool caller_waits);
  /// Puts the job first. If a worker's place is free, the caller takes it, so a wait on one of the
  /// executor's own threads cannot deadlock.
  void wait(const JobPointer& job);
  /// Waits until no worker is running or about to, and so until every build is stored.
  void wait_until_idle();
  /// Waits until nothing is being compiled. Binaries may still be made at a low priority.
  void wait_for_compilers();

 private:
  using Lock = std::unique_lock<std::mutex>;

  Scheduler();
  void apply_defaults();
  void start_workers(Lock& lock);
  void work() noexcept;
  /// Does one piece of work, and returns false if there was none.
  bool step(Lock& lock);
  /// Gives up a worker's place. The last to go ends the worker processes.
  void leave(Lock& lock);
  void compile_batch(Lock& lock);
  bool store_one(Lock& lock);
  void store_all(Lock& lock, const std::function<bool()>& none_is_building);
  void finish(Job& job);
  void stop();

  std::mutex mutex_;
  std::condition_variable changed_;
  BuildSettings settings_;
  std::shared_ptr<DiskCache> cache_;  ///< null until the settings' defaults are filled in

  std::list<JobPointer> unprepared_;
  std::list<JobPointer> prepared_;  ///< longest first
  std::list<JobPointer> deferred_;  ///< being built by another process
  std::list<Compiled> unstored_;
  std::map<const Compiler*, BuildSlots> slots_;
  std::size_t prepared_cost_ = 0;  ///< since the scheduler was last idle
  std::size_t preparing_ = 0;
  std::size_t requested_ = 0;  ///< workers that the executor has yet to start
  std::size_t running_ = 0;
  std::size_t storing_ = 0;
  std::size_t awaiting_stores_ = 0;              ///< threads in `store_all`
  std::atomic<bool> stores_are_awaited_{false};  ///< the same, for those who hold no lock
  bool stopped_ = false;
};

}  // namespace stoker::compile
