#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "byte_sizes.hpp"
#include "command/benchmarks.hpp"
#include "command/load_peers.hpp"
#include "command/report.hpp"
#include "counts.hpp"
#include "embedded/bench.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
namespace {

constexpr std::size_t kLanes = 4;
constexpr std::size_t kLargestGroup = 1024;
constexpr float kScalar = 3;

struct Operation {
  const char* name;
  double arrays_moved;
  float (*expected)(float a, float b);
};

constexpr std::array<Operation, 4> kOperations{{
    {"copy", 2, [](float a, float) { return a; }},
    {"scale", 2, [](float a, float) { return kScalar * a; }},
    {"add", 3, [](float a, float b) { return a + b; }},
    {"triad", 3, [](float a, float b) { return a + kScalar * b; }},
}};

/// Small whole numbers, so that every result is exact.
std::vector<float> random_values(std::size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 65536);
  return values;
}

class StreamBench {
 public:
  StreamBench(const Device& device, std::size_t bytes)
      : queue_(device),
        bare_(open_bare_driver(queue_)),
        bytes_(bytes),
        count_(bytes / sizeof(float)),
        a_(random_values(count_, 1)),
        b_(random_values(count_, 2)),
        result_(count_),
        ours_{queue_.allocate<float>(count_), queue_.upload(a_), queue_.upload(b_)},
        theirs_{bare_->allocate(bytes), bare_->allocate(bytes), bare_->allocate(bytes)},
        program_(device.build({std::string(embedded::stream_cl), "stream.cl"})),
        bare_kernels_(bare_kernels(
            *bare_,
            device.info().backend == Backend::cuda ? embedded::stream_cu : embedded::stream_cl,
            {"copy", "scale", "add", "triad"})),
        repeats_(device.info().kind == DeviceKind::cpu ? 2 : 20) {
    bare_->upload(a_.data(), theirs_[1], bytes);
    bare_->upload(b_.data(), theirs_[2], bytes);
    bare_->finish();
  }

  std::vector<Comparison> run() {
    for (std::size_t index = 0; index < kOperations.size(); ++index) kernel(index);
    transfers();
    launches(queue_, "");
    for (const auto& [kind, queue] : bare_->wrapped_queues())
      launches(queue, fmt::format(", on a wrapped {} queue", kind));
    return rows_;
  }

 private:
  template <class Side, class Work>
  static std::function<double()> timed(Side& side, std::size_t repeats, Work work) {
    return [&side, repeats, work] {
      return seconds_of([&] {
               for (std::size_t repeat = 0; repeat < repeats; ++repeat) work();
               side.finish();
             }) /
             static_cast<double>(repeats);
    };
  }

  /// Checks the first `count` outputs of both sides, and then spoils them for the next test.
  void verify(const char* what, std::size_t count,
              const std::function<float(float, float)>& expected) {
    for (const bool is_ours : {true, false}) {
      is_ours ? queue_.download(ours_[0], result_)
              : bare_->download(theirs_[0], result_.data(), bytes_);
      bare_->finish();
      for (std::size_t i = 0; i < count; ++i) {
        if (result_[i] != expected(a_[i], b_[i])) {
          throw Error(fmt::format("{} gave a wrong result at {} {}", what, i,
                                  is_ours ? "through Stoker" : "on the bare driver"));
        }
      }
    }
    queue_.fill(ours_[0], -1);
    bare_->copy(theirs_[2], theirs_[0], bytes_);
    queue_.finish();
    bare_->finish();
  }

  void add_bandwidth(const std::string& what, double arrays, double ours, double theirs,
                     const std::string& peer) {
    const double gigabytes = arrays * static_cast<double>(bytes_) / 1e9;
    rows_.push_back({what, "GB/s", gigabytes / ours, gigabytes / theirs, peer});
  }

  void kernel(std::size_t index) {
    const Operation& operation = kOperations.at(index);
    const Kernel ours = program_.kernel(operation.name);
    const std::size_t items = count_ / kLanes;
    std::vector<std::function<double()>> sides{
        timed(queue_, repeats_,
              [&] { queue_.launch(ours, {items}, ours_[0], ours_[1], ours_[2], kScalar); }),
        timed(*bare_, repeats_, [&] { bare_->copy(theirs_[1], theirs_[0], bytes_); })};
    for (std::size_t group = 128;
         group <= std::min(kLargestGroup, queue_.device().info().max_group_size); group *= 2) {
      sides.push_back(timed(*bare_, repeats_, [&, group] {
        bare_->launch(bare_kernels_[index], items, group, theirs_, kScalar);
      }));
    }
    const std::vector<double> seconds = interleaved_medians(5, sides);
    verify(operation.name, count_, operation.expected);
    add_bandwidth(operation.name, operation.arrays_moved, seconds[0],
                  *std::min_element(seconds.begin() + 2, seconds.end()),
                  "a native kernel at its best group size");
    add_bandwidth(operation.name, operation.arrays_moved, seconds[0],
                  seconds[1] * operation.arrays_moved / 2, "the driver's device copy");
  }

  void transfers() {
    const auto pinned = queue_.allocate_host<float>(count_);
    auto* bare_pinned = static_cast<float*>(bare_->allocate_pinned(bytes_));
    const auto measure = [&](const char* what, const auto& ours, const auto& theirs) {
      const auto seconds =
          interleaved_medians(3, {timed(queue_, 1, ours), timed(*bare_, 1, theirs)});
      add_bandwidth(what, 1, seconds[0], seconds[1], "the driver's copy");
    };
    const auto require_a = [&](const char* what, const float* ours, const float* theirs) {
      if (std::memcmp(ours, a_.data(), bytes_) != 0 ||
          std::memcmp(theirs, a_.data(), bytes_) != 0) {
        throw Error(fmt::format("{} gave a wrong result", what));
      }
    };

    measure(
        "upload", [&] { queue_.upload(a_, ours_[0]); },
        [&] { bare_->upload(a_.data(), theirs_[0], bytes_); });
    verify("upload", count_, kOperations[0].expected);
    std::vector<float> bare_result(count_);
    std::fill(result_.begin(), result_.end(), 0);
    measure(
        "download", [&] { queue_.download(ours_[1], result_); },
        [&] { bare_->download(theirs_[1], bare_result.data(), bytes_); });
    require_a("download", result_.data(), bare_result.data());
    measure(
        "download to pinned memory", [&] { queue_.copy(ours_[1], pinned); },
        [&] { bare_->download(theirs_[1], bare_pinned, bytes_); });
    require_a("download to pinned memory", pinned.data(), bare_pinned);
    measure(
        "upload from pinned memory", [&] { queue_.copy(pinned, ours_[0]); },
        [&] { bare_->upload(bare_pinned, theirs_[0], bytes_); });
    verify("upload from pinned memory", count_, kOperations[0].expected);
  }

  /// A burst stays short of the driver's queue depth, so that it measures the host alone.
  void launches(const Queue& queue, const std::string& remark) {
    constexpr std::size_t kBurst = 200;
    constexpr std::size_t kItems = 64;
    const Kernel triad = program_.kernel("triad");
    const auto ours = [&](float value) {
      queue.launch(triad, {kItems}, Group{kItems}, ours_[0], ours_[1], ours_[2], value);
    };
    const auto theirs = [&](float value) {
      bare_->launch(bare_kernels_[3], kItems, kItems, theirs_, value);
    };
    const auto burst = [](auto& side, const auto& launch, bool waits) -> std::function<double()> {
      return [&side, &launch, waits] {
        const double seconds = seconds_of([&] {
          for (std::size_t left = kBurst; left-- > 0;) {
            launch(kScalar + static_cast<float>(left));
            if (waits) side.finish();
          }
        });
        side.finish();
        return seconds / kBurst * 1e6;
      };
    };
    for (const bool waits : {false, true}) {
      const auto times =
          interleaved_medians(101, {burst(queue, ours, waits), burst(*bare_, theirs, waits)});
      verify("a launch", kItems * kLanes, kOperations[3].expected);
      rows_.push_back({(waits ? "launch and wait" : "launch") + remark, "us", times[0], times[1],
                       "the driver's launch"});
    }
  }

  Queue queue_;
  std::unique_ptr<BareDriver> bare_;
  std::size_t bytes_;
  std::size_t count_;
  std::vector<float> a_;
  std::vector<float> b_;
  std::vector<float> result_;
  std::array<Buffer<float>, 3> ours_;  ///< the output, then a and b
  std::array<void*, 3> theirs_;
  Program program_;
  std::vector<void*> bare_kernels_;
  std::size_t repeats_;
  std::vector<Comparison> rows_;
};

}  // namespace

void bench_stream(const CommonOptions& common, std::size_t array_bytes) {
  const Device device = common.select_device();
  const DeviceInfo& info = device.info();
  if (array_bytes == 0)
    array_bytes = std::min(info.integrated ? 128 * kMiB : kGiB, info.memory_bytes / 16);
  if (array_bytes > info.max_allocation_bytes)
    throw UsageError(fmt::format("--size is more than one buffer of {} holds", device.id()));
  print_report(
      common, device,
      StreamBench(device, round_up(array_bytes, kLargestGroup * kLanes * sizeof(float))).run());
}

}  // namespace stoker::bench
