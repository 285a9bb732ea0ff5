#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "command/benchmarks.hpp"
#include "command/load_peers.hpp"
#include "command/report.hpp"
#include "embedded/bench.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
namespace {

constexpr std::size_t kKernels = 100;
constexpr std::size_t kTinyItems = 64;
constexpr std::size_t kFloats = 4 * kTinyItems;
constexpr std::size_t kReplays = 10;

/// One way to submit the chain. Each of its kernels adds a number to one array, into the other.
struct Way {
  std::string name;
  bool is_bare;
  std::function<void()> submit;
};

class GraphBench {
 public:
  explicit GraphBench(const Device& device)
      : queue_(device),
        bare_(open_bare_driver(queue_)),
        triad_(device.build({std::string(embedded::stream_cl), "stream.cl"}).kernel("triad")),
        bare_triad_(bare_kernels(
            *bare_,
            device.info().backend == Backend::cuda ? embedded::stream_cu : embedded::stream_cl,
            {"triad"})[0]) {
    for (Buffer<float>& array : ours_) array = queue_.allocate<float>(kFloats);
    for (void*& array : theirs_) array = bare_->allocate(kFloats * sizeof(float));
  }

  std::vector<Comparison> run() {
    const Variable step(1.0F);
    const auto launch_ours = [&] {
      for (std::size_t at = 0; at < kKernels; ++at) {
        queue_.launch(triad_, {kTinyItems}, Group{kTinyItems}, ours_.at(1 - at % 2),
                      ours_.at(at % 2), ours_[2], at == 0 ? Argument(step) : Argument(1.0F));
      }
    };
    const auto launch_theirs = [&] {
      for (std::size_t at = 0; at < kKernels; ++at) {
        const std::array arrays{theirs_.at(1 - at % 2), theirs_.at(at % 2), theirs_[2]};
        bare_->launch(bare_triad_, kTinyItems, kTinyItems, arrays, 1);
      }
    };
    const Graph steady = queue_.capture(launch_ours);
    const Graph changing = queue_.capture(launch_ours);
    std::vector<Way> ways{{"", false, [&] { queue_.replay(steady); }},
                          {"", false,
                           [&] {
                             for (const float value : {0.0F, 2.0F}) {
                               step.set(value);
                               queue_.replay(changing);
                             }
                             step.set(1.0F);
                           }},
                          {"Stoker's launches", false, launch_ours},
                          {"the driver's launches", true, launch_theirs}};
    if (auto replay = bare_->make_graph(launch_theirs))
      ways.push_back({"the driver's graph", true, std::move(replay)});

    std::vector<std::function<double()>> sides;
    sides.reserve(ways.size());
    for (const Way& way : ways)
      sides.emplace_back([&] { return time(way, &way == &ways[1] ? 2 : 1); });
    const std::vector<double> times = interleaved_medians(51, sides);
    std::vector<Comparison> rows;
    for (std::size_t at = 2; at < ways.size(); ++at)
      rows.push_back({"a replay of 100 kernels", "us", times[0], times[at], ways[at].name});
    rows.push_back({"a replay with a new number", "us", times[1], times[0], "one without"});
    return rows;
  }

 private:
  /// Microseconds for a chain, until the device has run it. The way submits `chains` at a time.
  double time(const Way& way, std::size_t chains) {
    const std::vector<float> zeros(kFloats);
    const std::vector<float> ones(kFloats, 1);
    for (const std::size_t at : {0, 2}) {
      queue_.upload(at == 0 ? zeros : ones, ours_.at(at));
      bare_->upload((at == 0 ? zeros : ones).data(), theirs_.at(at), kFloats * sizeof(float));
    }
    queue_.finish();
    bare_->finish();
    const double seconds = seconds_of([&] {
      for (std::size_t done = 0; done < kReplays; done += chains) way.submit();
      way.is_bare ? bare_->finish() : queue_.finish();
    });
    std::vector<float> sums = queue_.download(ours_[0]);
    if (way.is_bare) bare_->download(theirs_[0], sums.data(), kFloats * sizeof(float));
    bare_->finish();
    if (std::ranges::count(sums, static_cast<float>(kReplays * kKernels)) != std::ssize(sums))
      throw Error(fmt::format("a chain gave {}", sums[0]));
    return 1e6 * seconds / kReplays;
  }

  const Queue queue_;
  const std::unique_ptr<BareDriver> bare_;
  const Kernel triad_;
  void* bare_triad_;
  std::array<Buffer<float>, 3> ours_;  ///< the two that take turns, and ones
  std::array<void*, 3> theirs_{};
};

}  // namespace

void bench_graphs(const CommonOptions& common) {
  const Device device = common.select_device();
  print_report(common, device, GraphBench(device).run());
}

}  // namespace stoker::bench
