#include <algorithm>
#include <fstream>
#include <map>
#include <optional>
#include <thread>

#include "base/text.hpp"
#include "placement/launcher.hpp"
#include "placement/machine.hpp"
#include "stoker/error.hpp"

namespace stoker::placement {
namespace {

namespace fs = std::filesystem;

/// A field of a process's status. Empty if it has ended.
std::string status_of(const fs::path& process, std::string_view field) {
  std::ifstream file(process / "status");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(field)) return std::string(trim(line.substr(field.size())));
  }
  return {};
}

/// From a list such as `0-3,8`.
Cpus cpus_of(const fs::path& process) {
  Cpus cpus;
  const std::string list = status_of(process, "Cpus_allowed_list:");
  for (const std::string_view run : split(list, ',')) {
    const std::vector<std::string_view> ends = split(run, '-');
    const auto first = parse_number<std::uint16_t>(ends.front());
    const auto last = parse_number<std::uint16_t>(ends.back());
    if (!first || !last) return {};
    for (unsigned cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

fs::path program_of(const fs::path& process) {
  std::error_code gone;
  return fs::read_symlink(process / "exe", gone);
}

/// Empty for a process that is not a rank of such a job.
std::optional<std::size_t> local_rank_in(const Environment& environment, const Rank& job) {
  try {
    const Rank rank = rank_in(environment);
    if (rank.launcher == job.launcher && rank.local_rank < job.local_size) return rank.local_rank;
  } catch (const InvalidArgument&) {
    // That process reports its own variables.
  }
  return std::nullopt;
}

/// The first ancestor that is no rank itself.
std::string find_launcher(const fs::path& proc, const Rank& rank) {
  std::string parent = status_of(proc / "self", "PPid:");
  while (!parent.empty() && local_rank_in(environment_of(proc / parent), rank))
    parent = status_of(proc / parent, "PPid:");
  return parent;
}

/// Parents come before their children.
std::vector<fs::path> descendants(const fs::path& proc, const std::string& ancestor) {
  std::multimap<std::string, fs::path> children;
  std::error_code unreadable;
  for (const fs::directory_entry& process : fs::directory_iterator(proc, unreadable)) {
    if (parse_number<unsigned>(process.path().filename().native()))
      children.emplace(status_of(process, "PPid:"), process);
  }
  std::vector<fs::path> family{proc / ancestor};
  for (std::size_t at = 0; at < family.size(); ++at) {
    while (auto child = children.extract(family[at].filename())) family.push_back(child.mapped());
  }
  family.erase(family.begin());
  return family;
}

}  // namespace

std::vector<Binding> find_bindings(const Rank& rank, const Binding& own,
                                   std::chrono::milliseconds patience, const fs::path& proc) {
  std::vector<Binding> bindings(rank.local_size, {.device_mask = own.device_mask});
  // Only the program itself is sure to have all that a wrapper script sets for it.
  std::vector<bool> sure(rank.local_size);
  sure[rank.local_rank] = true;
  const auto all_sure = [&] { return std::ranges::find(sure, false) == sure.end(); };
  const std::string launcher = all_sure() ? "" : find_launcher(proc, rank);
  const fs::path program = program_of(proc / "self");
  // A mask that the program has set itself cannot be seen in the others.
  const bool masks_show = device_mask_in(environment_of(proc / "self")) == own.device_mask;

  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!launcher.empty()) {
    for (const fs::path& process : descendants(proc, launcher)) {
      const Environment environment = environment_of(process);
      const auto local_rank = local_rank_in(environment, rank);
      if (!local_rank || sure[*local_rank]) continue;
      sure[*local_rank] = program_of(process) == program;
      bindings[*local_rank] = {cpus_of(process),
                               masks_show ? device_mask_in(environment) : own.device_mask};
    }
    if (all_sure() || std::chrono::steady_clock::now() >= deadline) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  bindings[rank.local_rank] = own;
  return bindings;
}

}  // namespace stoker::placement
