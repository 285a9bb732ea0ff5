#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>

#include "placement/environment.hpp"
#include "stoker/placement.hpp"

/// What launchers tell a process through its environment.
namespace stoker::placement {

inline constexpr std::string_view kTorchrun = "torchrun";
inline constexpr std::string_view kSlurm = "Slurm";

struct Job {
  Rank rank;
  /// Not every launcher tells the job's size. `rank.size` is then the least that it can be.
  bool size_is_known = true;
};

/// The job of `process`, whose variables are `environment`. Throws InvalidArgument for a variable
/// that makes no sense.
Job job_in(const Environment& environment, const std::filesystem::path& process = "/proc/self");

/// The local rank of the process with these variables, if they are those of a job like `job`.
std::optional<std::size_t> local_rank_in(const Environment& environment, const Rank& job);

}  // namespace stoker::placement
