#include "base/resources.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "base/numbers.hpp"

namespace stoker {

namespace fs = std::filesystem;

namespace {

/// The process's control group and those above it, since each one's limit applies. In version 1 a
/// container sees its own group at the top of the controller's folder.
std::vector<fs::path> control_groups(const fs::path& root, const char* controller) {
  const fs::path top = root / "sys/fs/cgroup";
  std::vector<fs::path> groups{top, top / controller};
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("0::/")) continue;
    for (fs::path group = line.substr(4); !group.empty(); group = group.parent_path()) {
      groups.push_back(top / group);
    }
  }
  return groups;
}

/// 0 if the file is absent, or says `max` or -1.
std::size_t number_in(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  long long number = 0;
  while (file >> number && position-- > 0) {
  }
  return file && number > 0 ? static_cast<std::size_t>(number) : 0;
}

/// The number after `name` in a file of such pairs.
std::size_t field_in(const fs::path& path, const std::string& name) {
  std::ifstream file(path);
  for (std::string word; file >> word && word != name;) {
  }
  std::size_t number = 0;
  file >> number;
  return number;
}

}  // namespace

std::vector<unsigned> allowed_cpus() {
  std::vector<cpu_set_t> mask(16);
  const std::size_t mask_bytes = mask.size() * sizeof(cpu_set_t);
  ::sched_getaffinity(0, mask_bytes, mask.data());
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < mask_bytes * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, mask_bytes, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

std::size_t core_quota(const fs::path& root) {
  std::size_t cores = SIZE_MAX;
  for (const fs::path& group : control_groups(root, "cpu")) {
    const std::size_t quota = number_in(group / "cpu.max") + number_in(group / "cpu.cfs_quota_us");
    const std::size_t period =
        number_in(group / "cpu.max", 1) + number_in(group / "cpu.cfs_period_us");
    if (quota != 0 && period != 0) cores = std::min(cores, divide_up(quota, period));
  }
  return cores;
}

std::size_t usable_cores(const fs::path& root) {
  return std::clamp<std::size_t>(allowed_cpus().size(), 1, core_quota(root));
}

std::size_t free_memory(const fs::path& root) {
  std::size_t bytes = field_in(root / "proc/meminfo", "MemAvailable:") * kKiB;
  for (const fs::path& group : control_groups(root, "memory")) {
    const std::size_t limit =
        number_in(group / "memory.max") + number_in(group / "memory.limit_in_bytes");
    if (limit == 0) continue;
    // Cached files count against the limit too, but give way. Shared memory does not.
    std::size_t used = 0;
    for (const char* field : {"anon", "shmem", "total_rss"})
      used += field_in(group / "memory.stat", field);
    bytes = std::min(bytes, limit - std::min(limit, used));
  }
  return bytes;
}

}  // namespace stoker
