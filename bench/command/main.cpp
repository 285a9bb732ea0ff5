// The program behind `stoker bench`.

#include "command/benchmarks.hpp"
#include "command_line.hpp"

namespace stoker::bench {
namespace {

/// The options of every benchmark, of which one runs.
struct CommandLine {
  CLI::App app{"Measure Stoker beside the bare driver", "stoker bench"};
  CommonOptions common;
  BuildBenchOptions build_bench;
  std::size_t bytes = 0;
  std::size_t many_blocks = 1'000'000;
  std::size_t count = 0;
  bool in_place = false;
  std::string peer;
  std::string path;
  std::string transport = "mpi";

  CLI::App* add(const char* name, const char* description) {
    return cli::add_command(app, common, name, description);
  }

  CommandLine() {
    app.require_subcommand(1);
    CLI::App* stream = add("stream", "Bandwidth, transfers and the cost of a launch");
    stream->add_option("--size", bytes, "Of each array, such as 256MiB")
        ->transform(CLI::AsSizeValue(false));
    stream->callback([this] { bench_stream(common, bytes); });

    CLI::App* pool = add("pool", "The cost of allocating and freeing");
    pool->add_option("--blocks", many_blocks, "Live blocks in the largest case")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
    auto* replay = pool->add_option(
        "--replay", path, "Instead, replay a CSV trace with the columns lower, upper and size");
    pool->add_flag("--in-place", in_place, "Replay it on a pool that maps memory, as on CUDA")
        ->needs(replay);
    pool->callback([this, replay] {
      *replay ? replay_trace(common, path, in_place) : bench_pool(common, many_blocks);
    });

    CLI::App* algorithms =
        add("algorithms", "Sums, scans, sorts and more, beside another library's");
    algorithms->add_option("--count", count, "Of elements: 2^28 on a GPU, 2^24 on a CPU")
        ->check(CLI::Range(1, 1 << 30));
    algorithms->add_option("--peer", peer, "By default the best for the device")
        ->check(CLI::IsMember({"cub", "boost_compute", "parallel_stl"}));
    algorithms->callback([this] { bench_algorithms(common, count, peer); });

    add("cache", "Measure the device's cache, and store the size")->callback([this] {
      bench_cache(common);
    });
    add("graphs", "The replay of tiny kernels, beside their launches")->callback([this] {
      bench_graphs(common);
    });
    add("groups", "Tuning while running, beside a sweep")->callback([this] {
      bench_groups(common);
    });
    add("batch", "The estimated batch, beside a sweep")->callback([this] { bench_batch(common); });

    CLI::App* libraries = add("libraries", "matmul and fft, beside the bare libraries");
    libraries->add_option("--size", bytes, "Of the largest array: 1GiB on a GPU, 16MiB on a CPU")
        ->transform(CLI::AsSizeValue(false));
    libraries->callback([this] { bench_libraries(common, bytes); });

    CLI::App* allreduce = add("allreduce", "Sums over the ranks of an MPI job");
    allreduce->add_option("--transport", transport, "What carries them")
        ->check(CLI::IsMember({"mpi", "gloo"}))
        ->capture_default_str();
    auto* largest = allreduce->add_option("--size", bytes, "Of the largest, by default 64MiB")
                        ->transform(CLI::AsSizeValue(false));
    allreduce->callback(
        [this, largest] { bench_allreduce(common, transport, *largest ? bytes : 64 << 20U); });

    CLI::App* build = add("build", "Cold and warm builds");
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

}  // namespace
}  // namespace stoker::bench

int main(int argc, char** argv) try {
  stoker::bench::CommandLine line;
  return stoker::cli::run_command(line.app, argc, argv);
} catch (const std::exception& error) {
  return stoker::cli::report_failure(error);
}
