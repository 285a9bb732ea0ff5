#include "profile/merge.hpp"

#include <unistd.h>

#include <set>

#include "profile/layer_file.hpp"

namespace stoker::cli {
namespace {

/// The lines of a file that Stoker's library has written: the process's name, and then its events.
class TimelineLines {
 public:
  explicit TimelineLines(const ProcessFile& file) : input_(file.path, std::ios::binary) {}

  /// False at the end, which a zero marks.
  bool next() { return input_.peek() > 0 && std::getline(input_, line) && !input_.eof(); }

  std::string line;

 private:
  std::ifstream input_;
};

bool has_commands(const ProcessFile& file) {
  for (TimelineLines lines(file); lines.next();) {
    if (lines.line.find(R"(,"queued_ns":)") != std::string::npos) return true;
  }
  return false;
}

/// Moves an event of another host to this one's clock, and tells that host's devices from these.
std::string from_other_host(const std::string& members, const ProcessFile& file) {
  Json event = Json::parse('{' + members + '}');
  if (event.contains("ts"))
    event["ts"] = event["ts"].get<double>() + static_cast<double>(file.shift) / 1e3;
  if (event["ph"] == "M")
    event["args"]["name"] = file.other_host + ' ' + event["args"]["name"].get<std::string>();
  const std::string text = event.dump();
  return text.substr(1, text.size() - 2);
}

std::size_t copy_timeline(const ProcessFile& file, std::int64_t pid, TraceWriter& trace) {
  TimelineLines lines(file);
  if (!lines.next()) return 0;
  trace.start_process(pid, Json::parse(lines.line).get<std::string>());
  std::size_t events = 0;
  for (; lines.next(); ++events)
    trace.event(file.other_host.empty() ? lines.line : from_other_host(lines.line, file));
  return events;
}

}  // namespace

std::size_t merge_processes(const std::filesystem::path& folder, TraceWriter& trace) {
  // Two tracks can have one process id: on two hosts, or before and after an exec.
  std::set<std::int64_t> taken{::getpid()};
  const auto own_pid = [&](std::int64_t pid) {
    while (!taken.insert(pid).second) pid += 1 << 24;
    return pid;
  };

  // Where Stoker drives OpenCL, the layer has seen the same commands again, under worse names.
  std::set<std::pair<std::string, std::int64_t>> have_own_timeline;
  std::size_t events = 0;
  for (const ProcessFile& file : process_files(folder, records::kTimelineFile)) {
    if (has_commands(file)) have_own_timeline.emplace(file.other_host, file.pid);
    events += copy_timeline(file, own_pid(file.pid), trace);
  }
  for (const ProcessFile& file : process_files(folder, records::kLayerFile)) {
    if (!have_own_timeline.contains({file.other_host, file.pid}))
      events += convert_layer_file(file, own_pid(file.pid), trace);
  }
  return events;
}

}  // namespace stoker::cli
