#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "command/benchmarks.hpp"
#include "command/load_peers.hpp"
#include "command/report.hpp"
#include "progress_bar.hpp"
#include "scratch_folder.hpp"

namespace stoker::bench {
namespace {

namespace fs = std::filesystem;

struct Run {
  double seconds = 0;
  double seconds_until_stored = 0;
  std::string kernels;
  double peak_mebibytes = 0;
};

/// Of a process and all below it. Pages that they share count once for each.
double resident_mebibytes(const std::string& pid) {
  const fs::path folder = fs::path("/proc") / pid;
  double pages = 0;
  std::ifstream(folder / "statm") >> pages >> pages;
  double total = pages * static_cast<double>(::sysconf(_SC_PAGESIZE)) / 0x1p20;
  std::error_code gone;
  for (fs::directory_iterator task(folder / "task", gone);
       !gone && task != fs::directory_iterator(); task.increment(gone)) {
    std::ifstream children(task->path() / "children");
    for (std::string child; children >> child;) total += resident_mebibytes(child);
  }
  return total;
}

/// Runs each way of building in a new process, with caches in a folder of its own.
class BuildProcesses {
 public:
  BuildProcesses(const Device& device, const BuildBenchOptions& options)
      : command_{"bench",     "build",     "--device",
                 device.id(), "--kernels", std::to_string(options.kernels)} {
    command_.insert(command_.end(), options.files.begin(), options.files.end());
  }

  /// A run is warm if an earlier one had the same `caches`.
  Run run(const std::string& way, const std::string& caches, bool driver_cache = true) {
    const fs::path folder = folder_.path / caches;
    for (const char* variable :
         {"STOKER_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR", "NEO_CACHE_DIR"}) {
      fs::create_directories(folder / variable);
      set_environment_variable(variable, (folder / variable).native());
    }
    set_environment_variable("CUDA_CACHE_DISABLE", driver_cache ? "0" : "1");
    for (const char* variable : {"POCL_KERNEL_CACHE", "NEO_CACHE_PERSISTENT"})
      set_environment_variable(variable, driver_cache ? "1" : "0");

    std::vector<std::string> words = command_;
    words.push_back("--child=" + way);
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    const fs::path output = folder / "output";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    int status = ::posix_spawn(&child, fs::read_symlink("/proc/self/exe").c_str(), &actions,
                               nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    Run run;
    pid_t ended = 0;
    for (; status == 0 && (ended = ::waitpid(child, &status, WNOHANG)) == 0;
         std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      run.peak_mebibytes = std::max(run.peak_mebibytes, resident_mebibytes(std::to_string(child)));
    }
    if (ended != child || status != 0 ||
        !(std::ifstream(output) >> run.seconds >> run.seconds_until_stored >> run.kernels)) {
      throw Error(fmt::format("the '{}' build failed", way));
    }
    if (kernels_.value_or(run.kernels) != run.kernels)
      throw Error("Stoker and the bare driver found different kernels");
    kernels_ = run.kernels;
    return run;
  }

 private:
  std::vector<std::string> command_;
  const ScratchFolder folder_;
  std::optional<std::string> kernels_;
};

}  // namespace

void bench_build(const CommonOptions& common, const BuildBenchOptions& options) {
  const Device device = common.select_device();
  if (!options.files.empty() && device.info().backend == Backend::cuda) {
    throw UsageError("the bare CUDA driver cannot build OpenCL C files; select an opencl: device");
  }
  BuildBenchOptions chosen = options;
  if (chosen.kernels == 0) chosen.kernels = device.info().kind == DeviceKind::cpu ? 64 : 256;
  std::vector<std::pair<std::string, std::string>> ways{{"all", "cold"},
                                                        {"both", "cold, in one process"},
                                                        {"batching", "cold, batching alone"},
                                                        {"threads", "cold, threads alone"}};
  if (open_tbb_executor()) ways.emplace_back("tbb", "cold, on oneTBB");

  std::vector<Comparison> rows;
  {
    BuildProcesses children(device, chosen);
    ProgressBar bar("measuring", ways.size() + 2);
    const std::string baseline = "the driver, one by one, its cache off";
    const Run bare = children.run("bare", "off", false);
    std::size_t done = 0;
    for (const auto& [way, what] : ways) {
      bar.show(++done);
      const Run cold = children.run(way, way);
      rows.push_back({what, "ms", cold.seconds * 1e3, bare.seconds * 1e3, baseline});
      if (way == "all") {
        rows.push_back({"cold, until it is stored", "ms", cold.seconds_until_stored * 1e3,
                        bare.seconds * 1e3, baseline});
      }
      rows.push_back({what + ": peak", "MiB", cold.peak_mebibytes, bare.peak_mebibytes, baseline});
    }
    bar.show(++done);
    // The warm-up round fills the bare driver's cache.
    const auto warm =
        interleaved_medians(1, {[&] { return children.run("all", "all").seconds; },
                                [&] { return children.run("bare", "bare").seconds; }});
    rows.push_back({"warm", "ms", warm[0] * 1e3, bare.seconds * 1e3, baseline});
    rows.push_back({"warm", "ms", warm[0] * 1e3, warm[1] * 1e3, "the driver, its cache warm"});
    bar.show(++done);
  }
  print_report(common, device, rows);
}

}  // namespace stoker::bench
