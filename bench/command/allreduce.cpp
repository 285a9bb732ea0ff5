#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "byte_sizes.hpp"
#include "command/benchmarks.hpp"
#include "command/load_peers.hpp"
#include "command/report.hpp"
#include "folder_meeting.hpp"
#include "scratch_folder.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
namespace {

constexpr std::size_t kRounds = 15;

/// Gives each rank its own numbers, and knows their sums.
class AllReduceBenchmark {
 public:
  AllReduceBenchmark(Communicator ranks, BareRanks& bare, std::string bare_name)
      : ranks_(std::move(ranks)), bare_(bare), bare_name_(std::move(bare_name)) {}

  Comparison on_host(std::size_t bytes) {
    std::vector<float> values(bytes / sizeof(float));
    const std::function<void()> own = [&] { ranks_.all_reduce(values); };
    const std::function<void()> peer = [&] { bare_.sum(values); };
    for (const auto& sum : {own, peer}) {
      start(values);
      sum();
      verify(values);
    }
    // Zeros, as sums of sums would soon be infinite.
    std::ranges::fill(values, 0.0F);
    const std::vector<double> times = race(own, peer, 5e-3);
    return {fmt::format("host, {}", format_bytes(bytes)), "us", times[0] * 1e6, times[1] * 1e6,
            bare_name_};
  }

  /// Without `nccl`, the peer goes through the host.
  Comparison on_device(const Queue& queue, BareDriver& driver, BareDeviceRanks* nccl,
                       std::size_t bytes) {
    std::vector<float> values(bytes / sizeof(float));
    const auto buffer = queue.allocate<float>(values.size());
    void* memory = driver.allocate(bytes);
    const std::span pinned(static_cast<float*>(driver.allocate_pinned(bytes)), values.size());
    const auto own = [&] {
      ranks_.all_reduce(queue, buffer);
      queue.finish();
    };
    const auto download = [&] {
      driver.download(memory, pinned.data(), bytes);
      driver.finish();
    };
    const auto peer = [&] {
      if (nccl != nullptr) {
        nccl->sum(memory, values.size(), driver.stream());
      } else {
        download();
        bare_.sum(pinned);
        driver.upload(pinned.data(), memory, bytes);
      }
      driver.finish();
    };
    const auto give_both = [&] {
      queue.upload(values, buffer);
      driver.upload(values.data(), memory, bytes);
      driver.finish();
    };
    start(values);
    give_both();
    own();
    verify(queue.download(buffer));
    peer();
    download();
    verify(pinned);
    std::ranges::fill(values, 0.0F);
    give_both();
    // Ranks that share a GPU get it by turns of some milliseconds.
    const std::vector<double> times = race(own, peer, nccl != nullptr ? 0.1 : 5e-3);
    driver.free(memory);
    return {fmt::format("device, {}", format_bytes(bytes)), "us", times[0] * 1e6, times[1] * 1e6,
            nccl != nullptr
                ? "ncclAllReduce"
                : fmt::format("download, {} and upload, through pinned memory", bare_name_)};
  }

 private:
  void start(std::span<float> values) const {
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] = static_cast<float>(at % 1009 + ranks_.rank());
  }

  void verify(std::span<const float> sums) const {
    const std::size_t size = ranks_.size();
    for (std::size_t at = 0; at < sums.size(); ++at) {
      if (const std::size_t right = at % 1009 * size + size * (size - 1) / 2;
          sums[at] != static_cast<float>(right)) {
        throw Error(fmt::format("sum {} of {} is {}, not {}", at, sums.size(), sums[at], right));
      }
    }
  }

  /// Seconds a call, on the slowest rank.
  [[nodiscard]] double time(const std::function<void()>& call, int repeats) const {
    ranks_.barrier();
    std::array seconds{seconds_of([&] {
      for (int repeat = 0; repeat < repeats; ++repeat) call();
    })};
    ranks_.all_reduce(seconds, Reduction::max);
    return seconds[0] / repeats;
  }

  /// Each timing lasts about `seconds`.
  [[nodiscard]] std::vector<double> race(const std::function<void()>& own,
                                         const std::function<void()>& peer, double seconds) const {
    const int repeats = static_cast<int>(seconds / time(peer, 2)) + 1;
    return interleaved_medians(
        kRounds, {[&] { return time(own, repeats); }, [&] { return time(peer, repeats); }});
  }

  const Communicator ranks_;
  BareRanks& bare_;
  const std::string bare_name_;
};

}  // namespace

void bench_allreduce(const CommonOptions& common, const std::string& transport,
                     std::size_t most_bytes) {
  const Communicator world = Communicator::world();
  if (world.size() == 1)
    throw UsageError("start several ranks: mpirun -n 4 stoker bench allreduce");
  if (most_bytes < 8 || most_bytes > kGiB) throw UsageError("--size is from 8 bytes to 1 GiB");
  const bool gloo = transport == "gloo";
  if (gloo && this_rank().local_size != world.size())
    throw UsageError("Gloo is measured on one machine");
  const Queue queue(common.select_device());
  const ScratchFolder scratch;
  const auto names = world.all_gather(scratch.path.native());
  const std::string folder(names.values.data(), names.counts[0]);
  const Communicator ranks =
      gloo ? Communicator::meet(meeting_in(folder, world.rank(), world.size())) : world;
  const auto bare = open_bare_ranks(transport, world, folder);

  AllReduceBenchmark benchmark(ranks, *bare, gloo ? "gloo::allreduce" : "MPI_Allreduce");
  std::vector<Comparison> rows;
  for (std::size_t bytes = 8; bytes < most_bytes; bytes *= 8)
    rows.push_back(benchmark.on_host(bytes));
  rows.push_back(benchmark.on_host(most_bytes / 8 * 8));
  const auto driver = open_bare_driver(queue);
  std::unique_ptr<BareDeviceRanks> nccl;
  if (ranks.device_transport(queue) == "nccl" && driver->stream() != nullptr) {
    nccl = open_bare_nccl(world);
    if (!nccl) throw Error("NCCL's peer is not built; docs/performance.md says how to build it");
  }
  for (std::size_t bytes = 4 * kKiB; nccl && bytes < most_bytes; bytes *= 16)
    rows.push_back(benchmark.on_device(queue, *driver, nccl.get(), bytes));
  rows.push_back(benchmark.on_device(queue, *driver, nccl.get(), most_bytes / 8 * 8));
  world.barrier();
  if (world.rank() == 0) print_report(common, queue.device(), rows);
}

}  // namespace stoker::bench
