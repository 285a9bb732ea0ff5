#include <algorithm>
#include <thread>

#include "commands.hpp"
#include "json.hpp"
#include "progress_bar.hpp"
#include "stopwatch.hpp"

namespace stoker::cli {
namespace {

/// Polls, because waiting for one program would move it ahead of the longest.
void show_progress(const std::vector<Program>& programs) {
  const Stopwatch watch;
  ProgressBar bar("building", programs.size());
  for (std::size_t done = 0; done < programs.size(); bar.show(done)) {
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(watch.seconds() / 20, 0.001, 0.1)));
    done = static_cast<std::size_t>(
        std::count_if(programs.begin(), programs.end(), std::mem_fn(&Program::ready)));
  }
}

}  // namespace

void build_files(const CommonOptions& common, const SourceOptions& source,
                 const std::vector<std::string>& files, std::size_t jobs) {
  configure_builds({.workers = jobs});
  const Device device = common.select_device();
  const Stopwatch watch;
  Json failures = Json::array();
  const auto note_failure = [&](const std::string& file, const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    failures.push_back({{"file", file}, {"error", error.what()}});
  };

  std::vector<Source> sources;
  for (const std::string& file : files) {
    try {
      sources.push_back(Source::from_file(file));
    } catch (const Error& error) {
      note_failure(file, error);
    }
  }
  const std::vector<Program> programs = device.build_all(sources, source.build_options());
  show_progress(programs);
  finish_builds();
  std::size_t cache_hits = 0;
  for (std::size_t index = 0; index < programs.size(); ++index) {
    try {
      cache_hits += programs[index].from_cache() ? 1 : 0;
    } catch (const Error& error) {
      note_failure(sources[index].name, error);
    }
  }

  if (common.json) {
    print_json({{"device", device.id()},
                {"seconds", watch.seconds()},
                {"programs", files.size()},
                {"cache_hits", cache_hits},
                {"failed", failures.size()},
                {"failures", failures}});
  } else {
    fmt::print("{} programs for {} in {:.2f} s: {} from the cache, {} failed\n", files.size(),
               device.id(), watch.seconds(), cache_hits, failures.size());
  }
  if (!failures.empty())
    throw Error(fmt::format("{} of {} files failed", failures.size(), files.size()));
}

}  // namespace stoker::cli
