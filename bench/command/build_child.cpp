// One process of `stoker bench build`. It builds everything in one way, and prints the seconds that
// took, the seconds until all was stored too, and a hash of the kernels' names.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <set>

#include "command/benchmarks.hpp"
#include "command/load_peers.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
namespace {

constexpr std::size_t kItems = 64;
constexpr float kLoops = 5;

/// The kernels differ in their constants and their shape, and all use the same names.
std::string made_up_kernel(std::size_t number, bool for_cuda) {
  return fmt::format(
      "{} unsigned mix_in(unsigned x) {{ return (x ^ (x >> {})) * {}u + {}u; }}\n"
      "{} void work({} unsigned* out, float rounds) {{\n"
      "  const unsigned i = {};\n"
      "  unsigned x = i;\n"
      "  for (int round = 0; round < (int)rounds; ++round) x = mix_in(x) {} round;\n"
      "  out[{}u + i] = x;\n}}\n",
      for_cuda ? "__device__" : "", 1 + number % 29, 2 * number + 3, number,
      for_cuda ? "extern \"C\" __global__" : "kernel", for_cuda ? "" : "global",
      for_cuda ? "blockIdx.x * blockDim.x + threadIdx.x" : "get_global_id(0)",
      number % 2 == 0 ? '+' : '^', number * kItems);
}

void verify(const std::vector<unsigned>& results) {
  for (unsigned at = 0; at < results.size(); ++at) {
    const unsigned number = at / kItems;
    unsigned x = at % kItems;
    for (unsigned round = 0; round < static_cast<unsigned>(kLoops); ++round) {
      x = (x ^ (x >> (1 + number % 29))) * (2 * number + 3) + number;
      x = number % 2 == 0 ? x + round : x ^ round;
    }
    if (results[at] != x) throw Error(fmt::format("kernel {} gave a wrong result", number));
  }
}

std::vector<Source> sources_for(const BuildBenchOptions& options, bool for_cuda) {
  std::vector<Source> sources;
  for (const std::string& file : options.files) sources.push_back(Source::from_file(file));
  for (std::size_t number = 0; options.files.empty() && number < options.kernels; ++number) {
    sources.push_back({made_up_kernel(number, for_cuda)});
  }
  return sources;
}

struct Timing {
  double seconds;
  std::multiset<std::string> kernels;
};

Timing on_bare_driver(const Queue& queue, const BuildBenchOptions& options) {
  const auto bare = open_bare_driver(queue);
  const bool made_up = options.files.empty();
  std::vector<unsigned> results(made_up ? options.kernels * kItems : 1);
  void* out = bare->allocate(results.size() * sizeof(unsigned));
  const std::vector<Source> sources =
      sources_for(options, queue.device().info().backend == Backend::cuda);
  std::multiset<std::string> kernels;
  const double seconds = seconds_of([&] {
    for (const Source& source : sources) {
      const auto built =
          made_up
              ? bare->build(source.text, "", {"work"})
              : bare->build(source.text, std::filesystem::absolute(source.name).parent_path(), {});
      if (made_up) bare->launch(built[0], kItems, kItems, {&out, 1}, kLoops);
      for (void* kernel : built) kernels.insert(made_up ? "work" : bare->name_of(kernel));
    }
    bare->finish();
  });
  if (made_up) {
    bare->download(out, results.data(), results.size() * sizeof(unsigned));
    bare->finish();
    verify(results);
  }
  return {seconds, kernels};
}

Timing through_stoker(const Queue& queue, const BuildBenchOptions& options) {
  const bool made_up = options.files.empty();
  const auto out = queue.allocate<unsigned>(made_up ? options.kernels * kItems : 0);
  const std::vector<Source> sources = sources_for(options, false);
  std::multiset<std::string> kernels;
  const double seconds = seconds_of([&] {
    for (const Program& program : queue.device().build_all(sources)) {
      for (const std::string& name : program.kernel_names()) {
        const Kernel kernel = program.kernel(name);
        if (made_up) queue.launch(kernel, {kItems}, Group{kItems}, out, kLoops);
        kernels.insert(name);
      }
    }
    queue.finish();
  });
  verify(queue.download(out));
  return {seconds, kernels};
}

}  // namespace

void bench_build_child(const CommonOptions& common, const BuildBenchOptions& options) {
  BuildSettings settings{.workers = options.child == "batching" ? 1U : 0U,
                         .batching = options.child != "threads",
                         .worker_processes = options.child == "all" || options.child == "tbb"};
  if (options.child == "tbb") settings.executor = open_tbb_executor();
  configure_builds(settings);
  const Queue queue(common.select_device());
  const Timing outcome =
      options.child == "bare" ? on_bare_driver(queue, options) : through_stoker(queue, options);
  if (outcome.kernels.empty()) throw Error("these files have no kernels");
  fmt::print("{} {} {}\n", outcome.seconds, outcome.seconds + seconds_of(finish_builds),
             std::hash<std::string>()(fmt::format("{}", fmt::join(outcome.kernels, " "))));
}

}  // namespace stoker::bench
