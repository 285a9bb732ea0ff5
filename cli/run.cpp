#include <unistd.h>

#include <csignal>
#include <list>
#include <set>

#include "commands.hpp"
#include "json.hpp"
#include "run_arguments.hpp"
#include "stopwatch.hpp"

namespace stoker::cli {
namespace {

/// On a CPU a kernel runs inside this process, so its faults arrive as signals.
void report_faults_of(const std::string& kernel) {
  static std::string message;
  message = fmt::format(
      "stoker: kernel {} faulted; check --range against the sizes of its arrays\n", kernel);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP}) {
    std::signal(signal, [](int) {
      [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.data(), message.size());
      ::_exit(1);
    });
  }
}

/// Fails before the kernel runs if an output could not be written after it.
void check_outputs(const std::vector<RunArgument>& arguments) {
  std::set<std::filesystem::path> seen;
  for (const RunArgument& argument : arguments) {
    if (argument.output.empty() || std::filesystem::is_other(argument.output)) continue;
    check_writable(argument.output);
    if (!seen.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(argument.output)))
             .second) {
      throw UsageError(fmt::format("two arguments write {}", argument.output));
    }
  }
}

/// No file takes its name until all have been written.
void write_outputs(const std::vector<RunArgument>& arguments) {
  std::list<std::string> headers;
  std::vector<FileContents> files;
  for (const RunArgument& argument : arguments) {
    if (argument.output.empty()) continue;
    const std::string& header = headers.emplace_back(npy_header(*argument.array));
    files.push_back({argument.output, {header, argument.array->bytes}});
  }
  write_atomically(files);
}

}  // namespace

void run_kernel(const CommonOptions& common, const SourceOptions& source,
                const RunOptions& options) {
  const Range range = as_range(parse_sizes(options.range, "--range"), "--range");
  const auto group =
      options.group.empty()
          ? std::nullopt
          : std::optional(Group(as_range(parse_sizes(options.group, "--group"), "--group")));
  std::vector<RunArgument> arguments(options.arguments.begin(), options.arguments.end());
  const Source file = Source::from_file(options.file);
  const Device device = common.select_device();
  const Queue queue(device, {.timed = true});

  const Stopwatch build_watch;
  const Program program = device.build(file, source.build_options());
  program.wait();
  const Kernel kernel = program.kernel(options.kernel);
  const double build_seconds = build_watch.seconds();

  const std::vector<Parameter>& parameters = kernel.parameters();
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    arguments[index].load();
    // With the wrong count, the launch gives the better message.
    if (arguments.size() == parameters.size()) arguments[index].check_against(parameters[index]);
  }
  check_outputs(arguments);

  std::vector<Buffer<char>> buffers;
  std::vector<Argument> values;
  const double upload_seconds = seconds_of([&] {
    for (const RunArgument& argument : arguments) {
      buffers.push_back(argument.to_device(queue));
      values.push_back(argument.value.value_or(buffers.back()));
    }
    queue.finish();
  });

  if (device.info().kind == DeviceKind::cpu) report_faults_of(options.kernel);
  const Event start = queue.record();
  group ? queue.launch_list(kernel, range, *group, values)
        : queue.launch_list(kernel, range, values);
  const double kernel_seconds = queue.record().seconds_since(start);

  const double download_seconds = seconds_of([&] {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      if (arguments[index].output.empty()) continue;
      arguments[index].array->bytes.resize(buffers[index].size());
      queue.download(buffers[index], arguments[index].array->bytes);
    }
    // In the pool's checking mode, this is when a write out of bounds is found.
    buffers.clear();
    queue.finish();
  });
  write_outputs(arguments);

  if (common.json) {
    return print_json({{"device", device.id()},
                       {"from_cache", program.from_cache()},
                       {"build_seconds", build_seconds},
                       {"upload_seconds", upload_seconds},
                       {"kernel_seconds", kernel_seconds},
                       {"download_seconds", download_seconds}});
  }
  fmt::print("device    {} ({})\n", device.info().name, device.id());
  fmt::print("build     {:.3f} ms{}\n", build_seconds * 1e3,
             program.from_cache() ? " (from the cache)" : "");
  fmt::print("transfer  {:.3f} ms up, {:.3f} ms down\n", upload_seconds * 1e3,
             download_seconds * 1e3);
  fmt::print("kernel    {:.3f} ms\n", kernel_seconds * 1e3);
}

}  // namespace stoker::cli
