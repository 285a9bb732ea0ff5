#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "command/benchmarks.hpp"
#include "command/load_peers.hpp"
#include "command/report.hpp"
#include "embedded/bench.hpp"
#include "progress_bar.hpp"
#include "scratch_folder.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
namespace {

constexpr int kLaunches = 40;
constexpr float kValue = 0.5F;
constexpr std::size_t kTurns = 9;

struct Case {
  const char* kernel;
  Range range;
};

std::vector<Case> cases_for(const DeviceInfo& device) {
  const bool cpu = device.kind == DeviceKind::cpu;
  const auto square = [&](int on_cpu, int on_gpu) {
    return cpu ? Range{on_cpu, on_cpu} : Range{on_gpu, on_gpu};
  };
  return {{"scale", cpu ? 1 << 24 : 1 << 26},
          {"transpose", square(2048, 8192)},
          {"dot_rows", square(256, 1024)},
          {"stencil", cpu ? Range{128, 128, 128} : Range{256, 256, 256}},
          {"forces", cpu ? 1 << 12 : 1 << 15},
          {"rotate_image", square(2048, 8192)}};
}

/// Every shape of powers of two, and on a GPU every row of whole sub-groups.
std::vector<Group> every_group(const Range& range, const Kernel& kernel, const DeviceInfo& device) {
  const auto fits = [&](const std::array<std::size_t, 3>& group) {
    for (std::size_t axis = 0; axis < group.size(); ++axis) {
      if (group.at(axis) > std::min(std::bit_ceil(range[axis]), device.max_group_shape.at(axis)))
        return false;
    }
    return group[0] * group[1] * group[2] <= kernel.max_group_size();
  };
  const bool by_sub_groups = range.dimensions() == 1 && device.sub_group_size > 1;
  const std::size_t least = device.kind == DeviceKind::cpu ? 4 : device.sub_group_size;
  std::vector<Group> groups;
  for (std::size_t z = 1; fits({1, 1, z}); z *= 2) {
    for (std::size_t y = 1; fits({1, y, z}); y *= 2) {
      for (std::size_t x = by_sub_groups ? least : 1; fits({x, y, z});
           x += by_sub_groups ? least : x) {
        if (x * y * z >= least) groups.emplace_back(x, y, z);
      }
    }
  }
  return groups;
}

class GroupBenchmark {
 public:
  GroupBenchmark(const Queue& queue, const Program& program, const Case& its_case)
      : queue_(queue), range_(its_case.range), kernel_(program.kernel(its_case.kernel)) {
    numbers_.resize(range_[0] * range_[1] * range_[2]);
    for (std::size_t at = 0; at < numbers_.size(); ++at)
      numbers_[at] = static_cast<float>(at * 2654435761U % 1000) / 1000;
    in_ = queue.upload(numbers_);
    out_ = queue.allocate<float>(numbers_.size());
    run(fixed_);
    right_ = queue.download(out_);
    repeats_ = static_cast<int>(std::ceil(3e-3 / run(fixed_)));
  }

  /// Seconds a launch, by the host's clock, as the bare driver must be timed.
  double run(const std::optional<Group>& group) {
    return seconds_of([&] {
             for (int round = 0; round < repeats_; ++round) {
               group ? queue_.launch(kernel_, range_, *group, in_, out_, kValue)
                     : queue_.launch(kernel_, range_, in_, out_, kValue);
             }
             queue_.finish();
           }) /
           repeats_;
  }

  void let_it_tune() {
    set_tuning(TuningMode::on);
    for (int launch = 0; launch < kLaunches; ++launch) {
      queue_.launch(kernel_, range_, in_, out_, kValue);
      queue_.finish();
    }
    set_tuning(TuningMode::stored);
    queue_.fill(out_, NAN);
    run(std::nullopt);
    verify(queue_.download(out_));
  }

  /// The leaders of the sweep are timed again, so that its best is not just its luckiest.
  Group sweep() {
    constexpr std::size_t kLeaders = 6;
    std::vector<std::pair<double, Group>> times;
    for (const Group& group : every_group(range_, kernel_, queue_.device().info()))
      times.emplace_back(std::min({run(group), run(group), run(group)}), group);
    std::ranges::sort(times, {}, [](const auto& entry) { return entry.first; });
    std::vector<std::function<double()>> leaders;
    for (std::size_t at = 0; at < std::min(kLeaders, times.size()); ++at)
      leaders.emplace_back([&, at] { return run(times[at].second); });
    const std::vector<double> again = interleaved_medians(kTurns, leaders);
    return times[std::ranges::min_element(again) - again.begin()].second;
  }

  void compare(const Group& best, BareDriver* bare, std::vector<Comparison>& rows) {
    std::vector<std::function<double()>> ways{
        [&] { return run(std::nullopt); }, [&] { return run(best); }, [&] { return run(fixed_); }};
    std::vector<std::string> names{
        "", fmt::format("the sweep's best, {}", fmt::join(best.sizes(), "x")), "a fixed 256"};
    const std::size_t bytes = in_.size_bytes();
    std::vector<void*> buffers;
    if (bare != nullptr) {
      buffers = {bare->allocate(bytes), bare->allocate(bytes)};
      bare->upload(numbers_.data(), buffers[0], bytes);
      void* kernel = bare->build(std::string(embedded::groups_cl), "", {kernel_.name()})[0];
      names.emplace_back("the driver's own choice");
      ways.emplace_back([&, kernel] {
        return seconds_of([&] {
                 for (int round = 0; round < repeats_; ++round)
                   bare->launch_in_default_groups(kernel, range_, buffers, kValue);
                 bare->finish();
               }) /
               repeats_;
      });
    }
    const std::vector<double> times = interleaved_medians(2 * kTurns + 1, ways);
    for (std::size_t way = 1; way < ways.size(); ++way)
      rows.push_back({kernel_.name(), "us", times[0] * 1e6, times[way] * 1e6, names[way]});
    if (bare == nullptr) return;
    bare->download(buffers[1], numbers_.data(), bytes);
    bare->finish();
    verify(numbers_);
    for (void* buffer : buffers) bare->free(buffer);
  }

 private:
  void verify(const std::vector<float>& results) const {
    // Where terms cancel, a result's error follows the size of the terms and not its own.
    double mean_size = 0;
    for (const float right : right_) mean_size += std::abs(right);
    mean_size /= static_cast<double>(right_.size());
    for (std::size_t at = 0; at < right_.size(); ++at) {
      const double allowed = 1e-3 * std::max<double>(std::abs(right_[at]), mean_size);
      if (std::abs(results[at] - right_[at]) <= allowed) continue;
      throw Error(fmt::format("{} depends on its group: element {} is {}, and not {}",
                              kernel_.name(), at, results[at], right_[at]));
    }
  }

  const Queue& queue_;
  const Range range_;
  const Kernel kernel_;
  const Group fixed_{256};
  std::vector<float> numbers_;
  std::vector<float> right_;
  Buffer<float> in_;
  Buffer<float> out_;
  int repeats_ = 1;
};

}  // namespace

void bench_groups(const CommonOptions& common) {
  const ScratchFolder empty_store;
  configure_builds({.cache_dir = empty_store.path, .use_cache = false});
  const Queue queue(common.select_device());
  const Device device = queue.device();
  const Program program = device.build({std::string(embedded::groups_cl), "groups.cl"});
  const auto bare = device.info().backend == Backend::cuda ? nullptr : open_bare_driver(queue);
  const std::vector<Case> cases = cases_for(device.info());
  std::vector<Comparison> rows;
  {
    ProgressBar bar("measuring", cases.size());
    for (std::size_t done = 0; done < cases.size(); bar.show(++done)) {
      GroupBenchmark benchmark(queue, program, cases[done]);
      benchmark.let_it_tune();
      benchmark.compare(benchmark.sweep(), bare.get(), rows);
    }
  }
  print_report(common, device, rows);
}

}  // namespace stoker::bench
