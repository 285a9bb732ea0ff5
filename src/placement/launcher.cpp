#include "placement/launcher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/text.hpp"
#include "stoker/error.hpp"

namespace stoker::placement {
namespace {

constexpr std::size_t kMostRanks = 1 << 24;

struct Launcher {
  const char* name;
  const char* rank;
  const char* size;
  const char* local_rank;
  const char* local_size;
};

/// One may start another, whose children inherit its variables, so the innermost comes first. A
/// Slurm batch script has the job's variables but not a step's, which makes it a job of one.
constexpr std::array kLaunchers{
    Launcher{"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    Launcher{"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
             "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    Launcher{"MPICH or Intel MPI", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    Launcher{"Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""}};

constexpr std::array kMaskVariables{"STOKER_DEVICE",        "CUDA_VISIBLE_DEVICES",
                                    "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                                    "ZE_AFFINITY_MASK",     "ONEAPI_DEVICE_SELECTOR"};

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string_view() : found->second;
}

void add(Environment& environment, std::string_view entry) {
  if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
    environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
}

/// 0 if it is not set.
std::size_t number_of(const Environment& environment, std::string_view name) {
  const std::string_view text = value_of(environment, name);
  const auto number = text.empty() ? 0 : parse_number<std::size_t>(text);
  if (!number || *number > kMostRanks) {
    throw InvalidArgument(fmt::format("the launcher's {} is '{}', not a number from 0 to {}", name,
                                      text, kMostRanks));
  }
  return *number;
}

/// From a list such as `2(x3),1`: two tasks on each of three nodes, and one on the fourth.
std::size_t slurm_tasks_here(const Environment& environment) {
  std::size_t node = number_of(environment, "SLURM_NODEID");
  for (const std::string_view run :
       split(value_of(environment, "SLURM_STEP_TASKS_PER_NODE"), ',')) {
    std::size_t tasks = 0;
    std::size_t nodes = 1;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): seven digits cannot overflow
    std::sscanf(std::string(run).c_str(), "%7zu(x%7zu)", &tasks, &nodes);
    if (node < nodes) return tasks;
    node -= nodes;
  }
  return 0;
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) add(environment, *entry);
  return environment;
}

Environment environment_of(const std::filesystem::path& process) {
  Environment environment;
  std::ifstream file(process / "environ");
  for (std::string entry; std::getline(file, entry, '\0');) add(environment, entry);
  return environment;
}

Rank rank_in(const Environment& environment) {
  const auto* launcher = std::ranges::find_if(kLaunchers, [&](const Launcher& one) {
    return !value_of(environment, one.local_rank).empty();
  });
  // One that tells only the rank in the job is taken to start a rank a machine.
  if (launcher == kLaunchers.end()) {
    launcher = std::ranges::find_if(kLaunchers, [&](const Launcher& one) {
      return environment.contains(one.rank) && environment.contains(one.size);
    });
  }
  if (launcher == kLaunchers.end()) return {};
  Rank rank{.launcher = launcher->name};
  rank.local_rank = number_of(environment, launcher->local_rank);
  rank.local_size =
      std::max(rank.local_rank + 1, *launcher->local_size == '\0'
                                        ? slurm_tasks_here(environment)
                                        : number_of(environment, launcher->local_size));
  rank.rank = std::max(number_of(environment, launcher->rank), rank.local_rank);
  rank.size = std::max({number_of(environment, launcher->size), rank.rank + 1, rank.local_size});
  return rank;
}

std::string device_mask_in(const Environment& environment) {
  std::string mask;
  for (const char* name : kMaskVariables) {
    if (environment.contains(name)) mask += fmt::format("{}={};", name, environment.at(name));
  }
  // Where Slurm confines each task to its own GPU, every task knows that one as number 0.
  const auto mentions_gpus = [&](const char* name) {
    return value_of(environment, name).find("gpu") != std::string_view::npos;
  };
  if (environment.contains("SLURM_GPUS_PER_TASK") || mentions_gpus("SLURM_TRES_PER_TASK") ||
      mentions_gpus("SLURM_TRES_BIND")) {
    mask += fmt::format("task {};", value_of(environment, "SLURM_LOCALID"));
  }
  return mask;
}

}  // namespace stoker::placement
