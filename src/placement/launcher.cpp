#include "placement/launcher.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "placement/device_mask.hpp"
#include "placement/slurm.hpp"
#include "stoker/error.hpp"

namespace stoker::placement {
namespace {

/// The variables that may hold one number. The first that is set counts.
using Variables = std::array<std::string_view, 2>;

struct Launcher {
  std::string_view name;
  Variables rank;
  Variables size;
  Variables local_rank;
  Variables local_size;
  /// Only this launcher sets it. Scripts and other launchers imitate the rest.
  std::string_view marker;
};

/// One may start another, whose children inherit its variables, so the innermost comes first.
constexpr std::array kLaunchers{
    Launcher{.name = kTorchrun,
             .rank = {"RANK"},
             .size = {"WORLD_SIZE"},
             .local_rank = {"LOCAL_RANK"},
             .local_size = {"LOCAL_WORLD_SIZE", "LOCAL_SIZE"},  // the second is DeepSpeed's
             .marker = "TORCHELASTIC_RUN_ID"},
    Launcher{.name = "Open MPI",
             .rank = {"OMPI_COMM_WORLD_RANK"},
             .size = {"OMPI_COMM_WORLD_SIZE"},
             .local_rank = {"OMPI_COMM_WORLD_LOCAL_RANK"},
             .local_size = {"OMPI_COMM_WORLD_LOCAL_SIZE"},
             .marker = "OMPI_COMM_WORLD_LOCAL_RANK"},
    Launcher{.name = "MPICH or Intel MPI",
             .rank = {"PMI_RANK", "PMI_ID"},  // with -pmi-port there is the second, and no size
             .size = {"PMI_SIZE"},
             .local_rank = {"MPI_LOCALRANKID"},
             .local_size = {"MPI_LOCALNRANKS"},
             .marker = "MPI_LOCALRANKID"},
    Launcher{.name = "Cray PALS",
             .rank = {"PALS_RANKID"},
             .size = {"PMI_SIZE"},  // set for Cray's PMI, but not for PMIx
             .local_rank = {"PALS_LOCAL_RANKID", "PMI_LOCAL_RANK"},
             .local_size = {"PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"},
             .marker = "PALS_LOCAL_SIZE"},
    Launcher{.name = kSlurm,
             .rank = {"SLURM_PROCID"},
             .size = {"SLURM_STEP_NUM_TASKS"},
             .local_rank = {"SLURM_LOCALID"},
             .local_size = {},
             .marker = "SLURM_LOCALID"}};

/// What one launcher's variables say.
struct Numbers {
  std::string_view launcher;
  bool has_marker;
  std::optional<std::size_t> rank;
  std::optional<std::size_t> size;
  std::optional<std::size_t> local_rank;
  std::optional<std::size_t> local_size;
};

/// With `--virtual-local-rank`, torchrun gives every rank LOCAL_RANK=0 and one visible GPU. Its
/// machines have equally many ranks, in order, so the true number follows from RANK.
void correct_virtual_local_rank(Numbers& numbers, const Environment& environment) {
  if (numbers.local_rank != 0U || !numbers.rank || !numbers.local_size || *numbers.local_size == 0)
    return;
  if (number_of(environment, "GROUP_RANK") == *numbers.rank / *numbers.local_size &&
      listed_devices(device_mask_in(environment)) == 1)
    numbers.local_rank = *numbers.rank % *numbers.local_size;
}

/// Empty unless a rank comes with its size or the launcher's marker. A variable on its own, such as
/// LOCAL_RANK, was left in a shell or an image.
std::optional<Numbers> read_numbers(const Launcher& launcher, const Environment& environment) {
  const auto is_set = [&](std::string_view name) { return !value_of(environment, name).empty(); };
  const auto has = [&](const Variables& names) { return std::ranges::any_of(names, is_set); };
  const auto number = [&](const Variables& names) {
    return number_of(environment, is_set(names[0]) ? names[0] : names[1]);
  };
  const bool has_marker = is_set(launcher.marker);
  if (!(has(launcher.rank) && (has(launcher.size) || has_marker)) &&
      !(has(launcher.local_rank) && has(launcher.local_size)))
    return std::nullopt;
  Numbers numbers{.launcher = launcher.name,
                  .has_marker = has_marker,
                  .rank = number(launcher.rank),
                  .size = number(launcher.size),
                  .local_rank = number(launcher.local_rank),
                  .local_size = number(launcher.local_size)};
  if (launcher.name == kSlurm) numbers.local_size = slurm::tasks_on_node(environment);
  if (launcher.name == kTorchrun && has_marker) correct_virtual_local_rank(numbers, environment);
  return numbers;
}

/// Whether the variables of `inner` are only copies of those of `outer`, or leftovers beside them.
/// Wrapper scripts export RANK and WORLD_SIZE for PyTorch, and srun exports PMI's and PALS's.
bool yields_to(const Numbers& inner, const Numbers& outer) {
  if (inner.has_marker) return false;
  // A batch script is Slurm's rank 0 of no step, and may start ranks of its own.
  if (outer.launcher == kSlurm && !outer.size) return false;
  const bool is_copy = inner.rank == outer.rank && (inner.size == outer.size || !outer.size);
  const bool outer_has_several = outer.size > 1U || outer.local_size > 1U || outer.rank > 0U;
  return is_copy || (outer_has_several && (!inner.rank || !inner.local_rank || inner.size == 1U));
}

/// A launcher that tells only the rank in the job is taken to start one rank on each machine.
Job job_from(const Numbers& numbers) {
  Rank rank{.launcher = std::string(numbers.launcher)};
  rank.local_rank = numbers.local_rank.value_or(0);
  rank.local_size = std::max(rank.local_rank + 1, numbers.local_size.value_or(1));
  rank.rank = std::max(numbers.rank.value_or(0), rank.local_rank);
  const std::size_t least_size = rank.rank + rank.local_size - rank.local_rank;
  rank.size = std::max({numbers.size.value_or(least_size), rank.rank + 1, rank.local_size});
  // Only an MPI job can have more ranks than its variables tell.
  return {rank, numbers.size.has_value() || numbers.launcher == kTorchrun};
}

}  // namespace

Job job_in(const Environment& environment, const std::filesystem::path& process) {
  std::vector<Numbers> found;
  for (const Launcher& launcher : kLaunchers) {
    if (const auto numbers = read_numbers(launcher, environment)) found.push_back(*numbers);
  }
  for (auto inner = found.begin(); inner != found.end(); ++inner) {
    const auto wins = [&](const Numbers& outer) { return yields_to(*inner, outer); };
    if (std::any_of(inner + 1, found.end(), wins)) continue;
    if (inner->launcher == kSlurm && slurm::runs_alone(environment, process))
      return {Rank{.launcher = std::string(kSlurm)}};
    return job_from(*inner);
  }
  return {};
}

std::optional<std::size_t> local_rank_in(const Environment& environment, const Rank& job) try {
  const auto* launcher = std::ranges::find(kLaunchers, job.launcher, &Launcher::name);
  if (launcher == kLaunchers.end()) return std::nullopt;
  const auto numbers = read_numbers(*launcher, environment);
  if (!numbers || numbers->size.value_or(job.size) != job.size ||
      numbers->local_rank >= job.local_size)
    return std::nullopt;
  return numbers->local_rank;
} catch (const InvalidArgument&) {
  // That process reports its own variables.
  return std::nullopt;
}

}  // namespace stoker::placement
