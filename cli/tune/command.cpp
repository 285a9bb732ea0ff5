#include "progress_bar.hpp"
#include "stopwatch.hpp"
#include "tune/kernel_problem.hpp"
#include "tune/report.hpp"

namespace stoker::cli {
namespace {

/// This very command, with --child after the word `tune`.
std::vector<std::string> child_command(const TuneOptions& options) {
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), options.command_line.begin(), options.command_line.end());
  command.insert(command.begin() + 2, "--child");
  return command;
}

void serve(const CommonOptions& common, KernelProblem& kernel) {
  const auto prepare = [&] {
    Queue queue(common.select_device(), {.timed = true});
    kernel.put_on(queue);
    return queue;
  };
  serve_candidates(kernel.problem, prepare, kernel.inputs());
}

}  // namespace

void tune_kernel(const CommonOptions& common, const SourceOptions& source, const RunOptions& run,
                 const TuneOptions& options) {
  KernelProblem kernel(source, run, options);
  if (options.is_child) return serve(common, kernel);
  check_report_files(options);
  const Device device = common.select_device();

  std::size_t resumed = 0;
  std::optional<ProgressBar> bar;
  const auto show_progress = [&](std::size_t done, std::size_t most) {
    if (bar) return bar->show(done);
    resumed = done;
    if (resumed != 0) fmt::print(stderr, "going on from {} stored trials\n", resumed);
    bar.emplace("tuning", resumed < most ? most : 0);
  };
  const Stopwatch watch;
  const TuningResult result = autotune_isolated(device, kernel.problem,
                                                {.command = child_command(options),
                                                 .timeout_seconds = options.timeout,
                                                 .description = kernel.description(),
                                                 .data = kernel.data(),
                                                 .resume = !options.fresh,
                                                 .on_progress = show_progress});
  bar.reset();
  report_search(common, options, kernel.problem.space.knobs, result,
                {{"device", device.id()}, {"resumed", resumed}, {"seconds", watch.seconds()}});
  if (result.finished) return;
  const Trial& first = result.trials.at(0);
  throw Error(fmt::format("no candidate for {} worked; the first, {}: {}: {}", run.kernel,
                          first.configuration.text(), to_string(first.outcome), first.message));
}

}  // namespace stoker::cli
