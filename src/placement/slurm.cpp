#include "placement/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "base/text.hpp"
#include "placement/procfs.hpp"

namespace stoker::placement::slurm {
namespace {

/// A batch job that was submitted from a step keeps that step's variables. Only the title of its
/// daemon, such as `slurmstepd: [12.batch]`, tells it from a step.
bool is_in_batch_script(const std::filesystem::path& process) {
  for (const std::filesystem::path& ancestor : ancestors_of(process)) {
    const std::string title = title_of(ancestor);
    if (title.starts_with("slurmstepd")) return title.find(".batch") != std::string::npos;
  }
  return false;
}

/// `--pty` gives task 0 a terminal, and the other tasks' shells exit for want of input.
bool is_typed_into_shell(const Environment& environment, const std::filesystem::path& process) {
  if (!environment.contains("SLURM_PTY_PORT") || value_of(environment, "SLURM_PROCID") != "0")
    return false;
  const std::string_view task = value_of(environment, "SLURM_TASK_PID");
  if (task.empty()) return true;
  // A step that is started from that shell inherits SLURM_PTY_PORT, but has no terminal. And
  // `srun --pty PROGRAM` does run on every task: it is in the task's own process group, whereas an
  // interactive shell makes a new group for each command.
  const JobControl own = job_control_of(process);
  return own.has_terminal && own.process_group != task;
}

/// As `--gpu-bind` takes it: `per_task:1` has the type `per_task` and the argument `1`.
struct GpuBinding {
  std::string_view type;
  std::string_view argument;
};

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

GpuBinding parse_binding(std::string_view text) {
  remove_prefix(text, "verbose,");
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {text, {}};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

/// From a list of resources such as `gres/gpu:closest+gres/nic:none`, the text after `gpu:`.
std::optional<std::string_view> gpu_entry(std::string_view list, char separator) {
  for (std::string_view entry : split(list, separator)) {
    // The spelling has changed between releases.
    if (!remove_prefix(entry, "gres/")) remove_prefix(entry, "gres:");
    if (remove_prefix(entry, "gpu:") || remove_prefix(entry, "gpu=")) return entry;
  }
  return std::nullopt;
}

/// An explicit binding overrides the one that `--gpus-per-task` implies.
GpuBinding gpu_binding(const Environment& environment) {
  // The first is what the node's daemon applied, and the second what the job asked for.
  for (const char* name : {"SLURMD_TRES_BIND", "SLURM_TRES_BIND"}) {
    if (const auto entry = gpu_entry(value_of(environment, name), '+'))
      return parse_binding(*entry);
  }
  if (const std::string_view text = value_of(environment, "SLURM_GPU_BIND"); !text.empty())
    return parse_binding(text);
  const bool has_own_gpus = environment.contains("SLURM_GPUS_PER_TASK") ||
                            gpu_entry(value_of(environment, "SLURM_TRES_PER_TASK"), ',');
  return {has_own_gpus ? "per_task" : "none", {}};
}

/// From a list such as `0*2,1`, which gives 0 to two tasks and 1 to the third, and then repeats.
std::string_view entry_for_task(std::string_view list, std::size_t task) {
  std::vector<std::string_view> entries;
  std::vector<std::size_t> ends;
  for (const std::string_view entry : split(list, ',')) {
    const std::vector<std::string_view> parts = split(entry, '*');
    const auto repeats = parts.size() > 1 ? parse_number<std::uint32_t>(parts[1]) : std::nullopt;
    entries.push_back(parts[0]);
    ends.push_back((ends.empty() ? 0 : ends.back()) + std::max(repeats.value_or(1), 1U));
  }
  const auto end = std::ranges::upper_bound(ends, task % ends.back());
  return entries[static_cast<std::size_t>(end - ends.begin())];
}

}  // namespace

std::optional<std::size_t> tasks_on_node(const Environment& environment) {
  std::size_t node = number_of(environment, "SLURM_NODEID").value_or(0);
  // A list such as `2(x3),1`: two tasks on each of three nodes, and one on the fourth.
  for (const std::string_view run :
       split(value_of(environment, "SLURM_STEP_TASKS_PER_NODE"), ',')) {
    std::size_t tasks = 0;
    std::size_t nodes = 1;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): seven digits cannot overflow
    if (std::sscanf(std::string(run).c_str(), "%7zu(x%7zu)", &tasks, &nodes) < 1) break;
    if (node < nodes) return tasks;
    node -= nodes;
  }
  return std::nullopt;
}

bool runs_alone(const Environment& environment, const std::filesystem::path& process) {
  return !environment.contains("SLURM_STEP_NUM_TASKS") ||
         is_typed_into_shell(environment, process) || is_in_batch_script(process);
}

bool binds_gpus(const Environment& environment) { return gpu_binding(environment).type != "none"; }

std::string gpus_of_task(const Environment& environment) {
  const GpuBinding binding = gpu_binding(environment);
  const auto task = parse_number<std::size_t>(value_of(environment, "SLURM_LOCALID")).value_or(0);
  if (binding.type == "per_task") return fmt::format("task {}", task);
  if (one_of(binding.type, {"map", "map_gpu", "mask", "mask_gpu"}))
    return fmt::format("GPUs {}", entry_for_task(binding.argument, task));
  return {};
}

std::optional<std::size_t> tasks_per_gpu(const Environment& environment) {
  const GpuBinding binding = gpu_binding(environment);
  if (!one_of(binding.type, {"single", "closest"})) return std::nullopt;
  const std::size_t asked = parse_number<std::size_t>(binding.argument).value_or(0);
  // With too few GPUs, Slurm gives each more tasks than were asked for.
  const auto gpus = parse_number<std::size_t>(value_of(environment, "SLURM_GPUS_ON_NODE"));
  const std::size_t tasks = tasks_on_node(environment).value_or(0);
  const std::size_t even = gpus && *gpus > 0 ? (tasks + *gpus - 1) / *gpus : 0;
  const std::size_t most = std::max(asked, even);
  return most > 0 ? std::optional(most) : std::nullopt;
}

}  // namespace stoker::placement::slurm
