#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "placement/environment.hpp"

/// What Slurm's variables mean. A process inherits them from every step that it descends from, so
/// one that is set need not be about the step that the process is in.
namespace stoker::placement::slurm {

/// The step's tasks on this node, if that is told.
std::optional<std::size_t> tasks_on_node(const Environment& environment);

/// Whether `process` has a task's variables although the other tasks do not run its program: it
/// is part of a batch script, or was typed into the shell of `srun --pty` or `salloc`.
bool runs_alone(const Environment& environment, const std::filesystem::path& process);

/// Whether Slurm gives each task only some of the step's GPUs.
bool binds_gpus(const Environment& environment);

/// Where Slurm confines tasks with cgroups, each numbers its GPUs from 0, so CUDA_VISIBLE_DEVICES
/// is the same for tasks with different GPUs. This text differs for them. It is empty if the
/// binding does not tell which GPUs a task has.
std::string gpus_of_task(const Environment& environment);

/// For the bindings that tell only how many tasks go to one GPU.
std::optional<std::size_t> tasks_per_gpu(const Environment& environment);

}  // namespace stoker::placement::slurm
