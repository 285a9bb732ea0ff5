#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// What Linux tells of a process. Each is given as its folder in /proc, or in a test's copy of
/// that. The answers are empty for a process that has ended or is hidden.
namespace stoker::placement {

/// The parent first, and as far up as can be seen.
std::vector<std::filesystem::path> ancestors_of(const std::filesystem::path& process);
/// Parents come before their children.
std::vector<std::filesystem::path> descendants_of(const std::filesystem::path& process);

/// The CPUs that it may run on, in rising order.
std::vector<unsigned> cpus_of(const std::filesystem::path& process);
std::filesystem::path executable_of(const std::filesystem::path& process);
/// The first word of its command line, which a daemon may replace with a description of itself.
std::string title_of(const std::filesystem::path& process);

struct JobControl {
  std::string process_group;
  bool has_terminal = false;
};

JobControl job_control_of(const std::filesystem::path& process);

}  // namespace stoker::placement
