#include <fmt/format.h>

#include <array>
#include <cmath>

#include "command/algorithm_jobs.hpp"
#include "command/load_peers.hpp"
#include "command/report.hpp"
#include "scramble.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
namespace {

constexpr std::array<std::pair<Job, const char*>, 8> kJobs{
    {{Job::transform, "transform"},
     {Job::sum, "sum"},
     {Job::reproducible_sum, "reproducible sum"},
     {Job::scan, "scan"},
     {Job::select, "select"},
     {Job::histogram, "histogram"},
     {Job::sort, "sort"},
     {Job::sort_pairs, "sort of pairs"}}};
constexpr std::size_t kSmallCount = 1 << 16;
/// Enough for the tuner to have settled. Nothing is tuned at the small size.
constexpr std::size_t kWarmingPairs = 25;

struct Input {
  explicit Input(std::size_t count) : floats(count), keys(count) {
    for (std::size_t at = 0; at < count; ++at) {
      const std::uint64_t bits = scramble(at + 1);
      keys[at] = static_cast<std::uint32_t>(bits);
      floats[at] = static_cast<float>(bits >> 40U) * 0x1p-24F;
    }
  }

  std::vector<float> floats;
  std::vector<std::uint32_t> keys;
};

/// Times the second of two calls. A GPU takes over 100 us to switch from one library's context to
/// the other's, and the first call pays for that.
double microseconds_of(BareAlgorithms& library, Job job) {
  library.prepare(job);
  library.run(job);
  library.prepare(job);
  return 1e6 * seconds_of([&] { library.run(job); });
}

void require_right(BareAlgorithms& library, Job job, const char* name, const Input& input) {
  if (!is_right(job, input.floats, input.keys, library.result(job)))
    throw Error(fmt::format("the {} of {} is wrong", name, library.name()));
}

void compare(BareAlgorithms& ours, BareAlgorithms& peer, std::size_t count,
             std::vector<Comparison>& rows) {
  const Input input(count);
  ours.load(input.floats, input.keys);
  peer.load(input.floats, input.keys);
  const bool is_small = count <= kSmallCount;
  std::vector<Comparison> times;
  std::vector<Comparison> memory;
  for (const auto& [job, name] : kJobs) {
    if (!peer.can(job) || (is_small && job == Job::reproducible_sum)) continue;
    for (std::size_t call = 0; call < kWarmingPairs; ++call) {
      microseconds_of(ours, job);
      finish_builds();
    }
    const std::vector<double> medians = interleaved_medians(
        is_small ? 201 : 11, {[&, job = job] { return microseconds_of(ours, job); },
                              [&, job = job] { return microseconds_of(peer, job); }});
    times.push_back(
        {fmt::format("{} of {}", name, count), "us", medians[0], medians[1], peer.name()});
    if (!is_small && peer.temporary_bytes() != 0) {
      memory.push_back({fmt::format("temporary memory of {}", name), "KiB",
                        static_cast<double>(ours.temporary_bytes()) / 1024,
                        static_cast<double>(peer.temporary_bytes()) / 1024, peer.name()});
    }
    require_right(ours, job, name, input);
    require_right(peer, job, name, input);
  }
  Comparison mean{fmt::format("geometric mean at {}", count), "us", 1, 1, peer.name()};
  for (const Comparison& row : times) {
    mean.stoker *= std::pow(row.stoker, 1.0 / static_cast<double>(times.size()));
    mean.peer *= std::pow(row.peer, 1.0 / static_cast<double>(times.size()));
  }
  if (is_small) times.push_back(mean);
  rows.insert(rows.end(), times.begin(), times.end());
  rows.insert(rows.end(), memory.begin(), memory.end());
}

}  // namespace

void bench_algorithms(const CommonOptions& common, std::size_t count, std::string peer_name) {
  const Queue queue(common.select_device());
  const DeviceInfo& info = queue.device().info();
  const bool is_cpu = info.kind == DeviceKind::cpu;
  if (count == 0) count = std::size_t{1} << (is_cpu ? 24 : 28);
  if (peer_name.empty())
    peer_name = is_cpu                              ? "parallel_stl"
                : info.vendor.starts_with("NVIDIA") ? "cub"
                                                    : "boost_compute";
  const auto peer =
      open_bare_algorithms(peer_name, peer_name == "cub" ? info.pci_address : info.name);
  const auto ours = stokers_algorithms(queue);
  std::vector<Comparison> rows;
  compare(*ours, *peer, count, rows);
  if (count > kSmallCount) compare(*ours, *peer, kSmallCount, rows);
  print_report(common, queue.device(), rows);
}

}  // namespace stoker::bench
