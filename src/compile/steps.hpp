#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "compile/job.hpp"
#include "compile/worker_process.hpp"

/// What a worker does to jobs. No step throws: a failure becomes the job's error.
namespace stoker::compile {

/// Takes the job from the cache or, failing that, translates it. Returns whether it has ended.
bool prepare(Job& job);

/// Jobs that have ended well and share one module. Their claims are held until they are stored.
struct Compiled {
  std::vector<JobPointer> jobs;
  backend::Compilation compilation;

  /// Whether getting the binary in this process would hold up the program's launches.
  [[nodiscard]] bool is_slow_to_store() const;
};

struct Outcome {
  std::vector<Compiled> compiled;
  std::vector<JobPointer> elsewhere;  ///< another program has claimed them
};

/// Compiles prepared jobs of one compiler and one merge key, together if that works, and in
/// `worker` if that is not null. Calls `finish` for each as soon as it has ended. `insist` ignores
/// claims.
Outcome compile(std::span<const JobPointer> jobs, WorkerProcess* worker, bool insist,
                const std::function<void(Job&)>& finish);

/// With `in_worker_process`, the binary is made at a low priority unless `is_awaited` is set, which
/// may also happen meanwhile.
void store(const Compiled& compiled, bool in_worker_process, const std::atomic<bool>& is_awaited);

}  // namespace stoker::compile
