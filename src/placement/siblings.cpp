#include "placement/siblings.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <thread>

#include "placement/device_mask.hpp"
#include "placement/launcher.hpp"
#include "placement/procfs.hpp"
#include "placement/slurm.hpp"

namespace stoker::placement {
namespace {

namespace fs = std::filesystem;

/// A mask is published in a file in memory, which the others find among the process's open files.
/// It ends with the process, and leaves nothing to clean up.
constexpr const char* kMaskFile = "stoker-device-mask";

std::optional<std::string> published_mask(const fs::path& process) {
  const std::string target = fmt::format("/memfd:{} (deleted)", kMaskFile);
  std::error_code gone;
  for (fs::directory_iterator open(process / "fd", gone), end; open != end; open.increment(gone)) {
    if (fs::read_symlink(*open, gone) != target) continue;
    std::ifstream file(open->path());
    // Without its closing NUL the text is still being written.
    if (std::string mask; std::getline(file, mask, '\0') && !file.eof()) return mask;
  }
  return std::nullopt;
}

/// The first ancestor that is no rank itself, or an empty path.
fs::path find_launcher(const fs::path& process, const Rank& rank) {
  for (const fs::path& ancestor : ancestors_of(process)) {
    if (!local_rank_in(environment_of(ancestor), rank)) return ancestor;
  }
  return {};
}

/// The likely mask of the rank `other`, given how this one came by its own.
std::string guess_mask(std::size_t other, const Rank& rank, const Binding& own,
                       const Environment& environment, const fs::path& launcher) {
  if (rank.launcher == kSlurm && slurm::binds_gpus(environment)) {
    Environment theirs = environment;
    theirs["SLURM_LOCALID"] = std::to_string(other);
    return device_mask_in(theirs);
  }
  // Every rank inherits what the launcher had. A single device that was named after that, by a
  // wrapper script or by the program, was named for this rank.
  const std::string device = single_device_in(own.device_mask);
  const bool is_inherited =
      !launcher.empty() && device == single_device_in(device_mask_in(environment_of(launcher)));
  const bool is_only_gpu = value_of(environment, "SLURM_GPUS_ON_NODE") == "1";
  return device.empty() || is_inherited || is_only_gpu ? own.device_mask : exclusive_mask(other);
}

}  // namespace

void publish_device_mask(std::string_view mask) {
  // The file stays open for good. If it cannot be made, the others guess.
  const int file = ::memfd_create(kMaskFile, MFD_CLOEXEC);
  const std::string text(mask);
  if (file >= 0 && ::write(file, text.c_str(), text.size() + 1) < 0) ::close(file);
}

std::vector<Binding> guess_bindings(const Rank& rank, const Binding& own,
                                    const Environment& environment, const fs::path& process) {
  const fs::path launcher = find_launcher(process, rank);
  std::vector<Binding> bindings(rank.local_size, own);
  for (std::size_t other = 0; other < rank.local_size; ++other) {
    if (other != rank.local_rank)
      bindings[other].device_mask = guess_mask(other, rank, own, environment, launcher);
  }
  return bindings;
}

std::vector<Binding> find_bindings(const Rank& rank, const Binding& own,
                                   const Environment& environment,
                                   std::chrono::milliseconds timeout, const fs::path& process) {
  if (rank.local_size == 1) return {own};
  std::vector<Binding> bindings = guess_bindings(rank, own, environment, process);
  // A rank that is not found may run on any CPU.
  for (Binding& binding : bindings) binding.cpus.clear();
  bindings[rank.local_rank] = own;
  std::vector<bool> is_final(rank.local_size);
  is_final[rank.local_rank] = true;

  const fs::path launcher = find_launcher(process, rank);
  if (launcher.empty()) return bindings;
  const fs::path program = executable_of(process);
  // If the program has set its own mask, the others will too, whatever they were started with.
  const bool program_sets_mask = device_mask_in(environment_of(process)) != own.device_mask;
  const std::string launchers_mask = device_mask_in(environment_of(launcher));
  const bool has_own_mask = own.device_mask != launchers_mask;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (true) {
    for (const fs::path& other : descendants_of(launcher)) {
      // A wrapper may become the program between two reads. In this order, the variables of a
      // process that is seen to be the program are never those of its wrapper.
      const bool is_program = executable_of(other) == program;
      const Environment theirs = environment_of(other);
      const auto local_rank = local_rank_in(theirs, rank);
      if (!local_rank || is_final[*local_rank]) continue;
      Binding& binding = bindings[*local_rank];
      binding.cpus = cpus_of(other);
      if (const auto mask = published_mask(other)) {
        binding.device_mask = *mask;
        is_final[*local_rank] = true;
      } else if (!program_sets_mask) {
        // A wrapper script may have yet to set a mask, so the lack of one tells nothing of it.
        // A wrapper and the program have one executable if both are in Python.
        const std::string started_with = device_mask_in(theirs);
        const bool has_mask = started_with != launchers_mask;
        is_final[*local_rank] = is_program && (has_mask || !has_own_mask);
        if (is_program || has_mask) binding.device_mask = started_with;
      }
    }
    const bool all_found = std::ranges::find(is_final, false) == is_final.end();
    if (all_found || std::chrono::steady_clock::now() >= deadline) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return bindings;
}

}  // namespace stoker::placement
