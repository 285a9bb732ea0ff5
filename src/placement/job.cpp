#include "placement/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <optional>

#include "base/resources.hpp"
#include "placement/launcher.hpp"
#include "placement/machine.hpp"
#include "stoker/detail/environment.hpp"
#include "stoker/error.hpp"

namespace stoker {
namespace {

struct Known {
  std::mutex mutex;
  std::optional<Rank> rank;
};

Known& known() {
  static auto* const known = new Known;
  return *known;
}

}  // namespace

Rank this_rank() {
  const std::lock_guard lock(known().mutex);
  return known().rank ? *known().rank : placement::rank_in(placement::own_environment());
}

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
  // Its siblings cannot be told from other processes, so they are taken to be bound alike.
  rank.bindings.resize(rank.local_size, this_binding());
  const std::lock_guard lock(known().mutex);
  known().rank = std::move(rank);
}

namespace placement {

Rank bound_rank() {
  const std::lock_guard lock(known().mutex);
  if (known().rank) return *known().rank;
  Rank rank = rank_in(own_environment());
  rank.bindings = find_bindings(rank, this_binding(), std::chrono::milliseconds(500));
  if (!rank.launcher.empty()) known().rank = rank;
  return rank;
}

std::size_t own_cores() {
  const Rank rank = bound_rank();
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
