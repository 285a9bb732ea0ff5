#include "placement/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <optional>

#include "base/resources.hpp"
#include "placement/device_mask.hpp"
#include "placement/rule.hpp"
#include "placement/siblings.hpp"
#include "placement/slurm.hpp"
#include "stoker/detail/environment.hpp"
#include "stoker/error.hpp"

namespace stoker {
namespace {

constexpr std::chrono::milliseconds kWaitForSiblings(500);

/// The job that `set_rank` gave, or the launcher's once its bindings have been found.
struct JobCache {
  std::mutex mutex;
  std::optional<placement::Job> job;
};

JobCache& job_cache() {
  static auto* const cache = new JobCache;
  return *cache;
}

}  // namespace

Rank this_rank() { return placement::this_job().rank; }

Binding this_binding() {
  return {allowed_cpus(), placement::device_mask_in(placement::own_environment())};
}

void set_rank(Rank rank) {
  if (rank.rank >= rank.size || rank.local_rank >= rank.local_size || rank.local_rank > rank.rank ||
      rank.local_size > rank.size) {
    throw InvalidArgument(fmt::format("rank {} of {} cannot be rank {} of {} on its machine",
                                      rank.rank, rank.size, rank.local_rank, rank.local_size));
  }
  if (!rank.bindings.empty() && rank.bindings.size() != rank.local_size) {
    throw InvalidArgument(fmt::format("there are {} bindings for the {} ranks of this machine",
                                      rank.bindings.size(), rank.local_size));
  }
  for (Binding& binding : rank.bindings) std::ranges::sort(binding.cpus);
  if (rank.launcher.empty()) rank.launcher = "the program";
  if (rank.bindings.empty())
    rank.bindings = placement::guess_bindings(rank, this_binding(), placement::own_environment());
  const std::lock_guard lock(job_cache().mutex);
  job_cache().job = placement::Job{std::move(rank)};
}

namespace placement {

Job this_job() {
  JobCache& cache = job_cache();
  const std::lock_guard lock(cache.mutex);
  return cache.job ? *cache.job : job_in(own_environment());
}

Rank rank_with_bindings() {
  JobCache& cache = job_cache();
  const std::lock_guard lock(cache.mutex);
  if (cache.job) return cache.job->rank;
  const Environment environment = own_environment();
  Job job = job_in(environment);
  const Binding own = this_binding();
  if (job.rank.local_size > 1) publish_device_mask(own.device_mask);
  job.rank.bindings = find_bindings(job.rank, own, environment, kWaitForSiblings);
  if (!job.rank.launcher.empty()) cache.job = job;
  return job.rank;
}

std::size_t most_sharers(const Rank& rank) {
  if (rank.launcher != kSlurm) return rank.local_size;
  return slurm::tasks_per_gpu(own_environment()).value_or(rank.local_size);
}

std::size_t own_cores() {
  const Rank rank = rank_with_bindings();
  const std::size_t quota = std::max<std::size_t>(core_quota() / rank.local_size, 1);
  return std::min(cores_of(rank.local_rank, rank.bindings), quota);
}

void limit_cpu_drivers() {
  if (this_rank().launcher.empty()) return;
  for (const char* name : {"POCL_MAX_PTHREAD_COUNT", "DPCPP_CPU_NUM_CUS"}) {
    if (std::getenv(name) == nullptr) detail::set_variable(name, std::to_string(own_cores()));
  }
}

}  // namespace placement
}  // namespace stoker
