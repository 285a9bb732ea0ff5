#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.hpp"

namespace stoker::cli {
namespace {

/// The options of every command, of which one runs.
struct CommandLine {
  CommonOptions common;
  SourceOptions source;
  RunOptions run;
  BuildBenchOptions build_bench;
  std::vector<std::string> files;
  std::size_t jobs = 0;
  std::size_t bytes = 0;
  std::size_t many_blocks = 1'000'000;
  std::string trace;

  CLI::App* add(CLI::App& parent, const char* name, const char* description,
                bool uses_device = true) {
    CLI::App* command = parent.add_subcommand(name, description);
    if (uses_device)
      command->add_option("--device", common.device,
                          "A device name, such as cpu, cuda or sycl:gpu:1");
    command->add_flag("--json", common.json, "Print one JSON document");
    return command;
  }

  void add_source_options(CLI::App& command) {
    command.add_option("-I", source.include_dirs, "A folder of include files")
        ->type_name("DIR")
        ->allow_extra_args(false);
    command.add_option("-D", source.defines, "A macro")->type_name("X=Y")->allow_extra_args(false);
    command.add_option("--math", source.math, "How floating point is compiled")
        ->check(CLI::IsMember({"standard", "strict", "fast"}));
  }

  void add_run(CLI::App& app) {
    CLI::App* command = add(app, "run", "Run a kernel on NumPy files");
    command->add_option("FILE", run.file, "OpenCL C, or CUDA C++ if it ends in .cu")->required();
    command->add_option("KERNEL", run.kernel, "The kernel's name")->required();
    command->add_option("--range", run.range, "The items to run")
        ->type_name("N[,M[,K]]")
        ->required();
    command->add_option("--group", run.group, "The work-group's shape")->type_name("N[,M[,K]]");
    command
        ->add_option(
            "--arg", run.arguments,
            "One for each argument, in order: in:X.npy, out:Y.npy:DTYPE:SHAPE, inout:X.npy:Y.npy, "
            "local:BYTES, or a value such as int32:5 or float32:0.5")
        ->allow_extra_args(false);
    add_source_options(*command);
    command->callback([this] { run_kernel(common, source, run); });
  }

  void add_build(CLI::App& app) {
    CLI::App* command = add(app, "build", "Build kernel files into the cache");
    command->add_option("FILE", files, "Kernel files")->required();
    command->add_option("--jobs,-j", jobs, "Builds to run at once")->check(CLI::PositiveNumber);
    add_source_options(*command);
    command->callback([this] { build_files(common, source, files, jobs); });
  }

  void add_cache(CLI::App& app) {
    CLI::App& cache =
        *app.add_subcommand("cache", "Look after the cache of builds")->require_subcommand(1);
    add(cache, "info", "Show its folder and size", false)->callback([this] { show_cache(common); });
    add(cache, "clear", "Remove every build", false)->callback([this] {
      prune_cache_to(common, 0);
    });
    CLI::App* prune = add(cache, "prune", "Remove the least recently used builds", false);
    auto* size = prune->add_option("--size", bytes, "What may remain, such as 100MiB")
                     ->transform(CLI::AsSizeValue(false));
    prune->callback(
        [this, size] { prune_cache_to(common, *size ? std::optional(bytes) : std::nullopt); });
  }

  void add_bench(CLI::App& app) {
    CLI::App& bench = *app.add_subcommand("bench", "Measure Stoker beside the bare driver")
                           ->require_subcommand(1);
    CLI::App* stream = add(bench, "stream", "Bandwidth, transfers and the cost of a launch");
    stream->add_option("--size", bytes, "Of each array, such as 256MiB")
        ->transform(CLI::AsSizeValue(false));
    stream->callback([this] { bench_stream(common, bytes); });

    CLI::App* pool = add(bench, "pool", "The cost of allocating and freeing");
    pool->add_option("--blocks", many_blocks, "Live blocks in the largest case")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    auto* replay = pool->add_option(
        "--replay", trace, "Instead, replay a CSV trace with the columns lower, upper and size");
    pool->callback([this, replay] {
      *replay ? replay_allocations(common, trace) : bench_pool(common, many_blocks);
    });

    CLI::App* build = add(bench, "build", "Cold and warm builds");
    build->add_option("FILE", build_bench.files,
                      "OpenCL C files to build instead of small made-up kernels");
    build
        ->add_option("--kernels", build_bench.kernels,
                     "How many to make up: 256 on a GPU, 64 on a CPU")
        ->check(CLI::PositiveNumber);
    build->add_option("--child", build_bench.child)->group("");
    build->callback([this] {
      (build_bench.child.empty() ? bench_build : bench_build_child)(common, build_bench);
    });
  }
};

int run_command_line(int argc, char** argv) {
  CLI::App app("Stoker keeps accelerators fed, on SYCL, OpenCL and CUDA.", "stoker");
  app.set_version_flag("--version", STOKER_VERSION);
  app.require_subcommand(0, 1);
  CommandLine line;
  line.add(app, "devices", "List the devices", false)->callback([&] { list_devices(line.common); });
  line.add_run(app);
  line.add_build(app);
  line.add_cache(app);
  line.add_bench(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (app.get_subcommands().empty()) throw UsageError("give a command\n" + app.help());
  if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace stoker::cli

int main(int argc, char** argv) {
  try {
    return stoker::cli::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stoker: %s\n", error.what());
    return dynamic_cast<const stoker::cli::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
