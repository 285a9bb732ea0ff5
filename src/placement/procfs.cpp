#include "placement/procfs.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <map>

#include "base/text.hpp"

namespace stoker::placement {
namespace {

namespace fs = std::filesystem;

std::string status_field(const fs::path& process, std::string_view field) {
  std::ifstream file(process / "status");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(field)) return std::string(trim(line.substr(field.size())));
  }
  return {};
}

std::string text_before_nul(const fs::path& path) {
  std::ifstream file(path);
  std::string text;
  std::getline(file, text, '\0');
  return text;
}

}  // namespace

std::vector<fs::path> ancestors_of(const fs::path& process) {
  std::vector<fs::path> ancestors;
  for (std::string id = status_field(process, "PPid:"); !id.empty() && id != "0";) {
    ancestors.push_back(process.parent_path() / id);
    id = status_field(ancestors.back(), "PPid:");
  }
  return ancestors;
}

std::vector<fs::path> descendants_of(const fs::path& process) {
  std::multimap<std::string, fs::path> children;
  std::error_code unreadable;
  for (const auto& other : fs::directory_iterator(process.parent_path(), unreadable)) {
    if (parse_number<unsigned>(other.path().filename().native()))
      children.emplace(status_field(other, "PPid:"), other);
  }
  std::vector<fs::path> tree{process};
  for (std::size_t at = 0; at < tree.size(); ++at) {
    while (auto child = children.extract(tree[at].filename())) tree.push_back(child.mapped());
  }
  tree.erase(tree.begin());
  return tree;
}

std::vector<unsigned> cpus_of(const fs::path& process) {
  std::vector<unsigned> cpus;
  // A list such as `0-3,8`.
  const std::string list = status_field(process, "Cpus_allowed_list:");
  for (const std::string_view range : split(list, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = parse_number<std::uint16_t>(ends.front());
    const auto last = parse_number<std::uint16_t>(ends.back());
    if (!first || !last) return {};
    for (unsigned cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

fs::path executable_of(const fs::path& process) {
  std::error_code gone;
  return fs::read_symlink(process / "exe", gone);
}

std::string title_of(const fs::path& process) { return text_before_nul(process / "cmdline"); }

JobControl job_control_of(const fs::path& process) {
  // The line is `pid (name) state parent group session terminal ...`, and a name may hold anything.
  const std::string line = text_before_nul(process / "stat");
  const std::size_t name_end = line.rfind(')');
  if (name_end == std::string::npos) return {};
  const auto fields = split(trim(std::string_view(line).substr(name_end + 1)), ' ');
  if (fields.size() < 5) return {};
  return {.process_group = std::string(fields[2]), .has_terminal = fields[4] != "0"};
}

}  // namespace stoker::placement
