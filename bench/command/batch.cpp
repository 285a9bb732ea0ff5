#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "byte_sizes.hpp"
#include "command/benchmarks.hpp"
#include "command/report.hpp"
#include "embedded/bench.hpp"
#include "progress_bar.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
namespace {

constexpr std::size_t kSide = 128;
constexpr std::size_t kPixels = kSide * kSide;
constexpr std::size_t kFeatures = 512;
constexpr std::size_t kPicks = 32;
constexpr std::size_t kRow = 64;
constexpr std::size_t kTableRows = std::size_t{1} << 20U;

/// Takes a run of items, which are all on the device, from its input to its output.
struct Job {
  const char* name;
  Workload workload;  ///< its largest batch is all the items
  std::function<void(std::size_t first, std::size_t count)> run;
  View<float> output;
  float right;  ///< of every element of the output
};

Buffer<float> filled(const Queue& queue, std::size_t count, float value) {
  auto buffer = queue.allocate<float>(count);
  queue.fill(buffer, value);
  return buffer;
}

/// Items a second. Small batches get fewer items, so that the sweep ends.
double throughput(const Queue& queue, const Kernel& check, const Job& job, std::size_t batch) {
  constexpr std::size_t kMostBatches = 512;
  const std::size_t all = job.workload.max_batch;
  const std::size_t items = std::min(all, batch * kMostBatches);
  // Starting afresh each time, a short run would find its input in the cache.
  static std::size_t turn = 0;
  const std::size_t start = turn++ * items % all;
  const std::size_t width = job.output.size() / all;
  const auto output = job.output.slice(start * width, items * width);
  queue.fill(output, NAN);
  queue.finish();
  const double seconds = seconds_of([&] {
    for (std::size_t first = start; first < start + items; first += batch) job.run(first, batch);
    queue.finish();
  });
  const auto wrong = queue.upload(std::array{0U});
  queue.launch(check, {output.size()}, output, job.right, wrong);
  if (queue.download(wrong)[0] != 0)
    throw Error(fmt::format("{} gave a wrong result in batches of {}", job.name, batch));
  return static_cast<double>(items) / seconds;
}

void sweep(const Queue& queue, const Program& program, const Job& job,
           std::vector<Comparison>& rows) {
  std::vector<std::function<double()>> batches;
  for (std::size_t batch = 1; batch <= job.workload.max_batch; batch *= 2) {
    batches.emplace_back(
        [&, batch] { return throughput(queue, program.kernel("check"), job, batch); });
    // Groups are tuned for each size first, as they would be in a long run.
    for (int launch = 0; launch < 40; ++launch, queue.finish()) job.run(0, batch);
  }
  const std::vector<double> speeds = interleaved_medians(7, batches);
  const auto best = std::ranges::max_element(speeds);
  const auto enough =
      std::ranges::find_if(speeds, [&](double speed) { return speed >= 0.9 * *best; });
  const auto batch_at = [&](auto place) { return std::exp2(place - speeds.begin()); };

  const std::size_t estimate = estimate_batch(queue.device(), job.workload);
  rows.push_back({job.name, "k/s", speeds[std::countr_zero(estimate)] / 1e3, *best / 1e3,
                  fmt::format("the sweep's best, in batches of {}", batch_at(best))});
  rows.push_back({job.name, "items", static_cast<double>(estimate), batch_at(enough),
                  "the smallest batch within 10% of it"});
}

void sweep_images(const Queue& queue, const Program& program, std::size_t items,
                  std::vector<Comparison>& rows) {
  const auto in = filled(queue, items * kPixels, 3);
  const auto out = filled(queue, in.size(), 0);
  const Kernel smooth = program.kernel("smooth");
  const auto run = [&](std::size_t first, std::size_t count) {
    const auto across = queue.allocate<float>(count * kPixels);
    const auto down = queue.allocate<float>(count * kPixels);
    const Range range{kPixels, count};
    queue.launch(smooth, range, in.slice(first * kPixels, count * kPixels), across, 1U);
    queue.launch(smooth, range, across, down, unsigned{kSide});
    queue.launch(smooth, range, down, out.slice(first * kPixels, count * kPixels), 2U);
  };
  const Workload workload{4 * kPixels * sizeof(float), 0, kPixels, items};
  sweep(queue, program, {"images", workload, run, out, 3}, rows);
}

void sweep_layer(const Queue& queue, const Program& program, std::size_t items,
                 std::vector<Comparison>& rows) {
  const auto in = filled(queue, items * kFeatures, 3);
  const auto weights = filled(queue, kFeatures * kFeatures, 0.5);
  const auto out = filled(queue, in.size(), 0);
  const Kernel layer = program.kernel("layer");
  const auto run = [&](std::size_t first, std::size_t count) {
    queue.launch(layer, {kFeatures / 16, count}, in.slice(first * kFeatures, count * kFeatures),
                 weights, out.slice(first * kFeatures, count * kFeatures));
  };
  const Workload workload{2 * kFeatures * sizeof(float), weights.size_bytes(), kFeatures / 16.0,
                          items, 0};
  sweep(queue, program, {"network layer", workload, run, out, 1.5 * kFeatures}, rows);
}

void sweep_look_ups(const Queue& queue, const Program& program, std::size_t items,
                    std::vector<Comparison>& rows) {
  std::vector<std::uint32_t> random_rows(items * kPicks);
  std::ranges::generate(random_rows,
                        [random = std::mt19937()]() mutable { return random() % kTableRows; });
  const auto picks = queue.upload(random_rows);
  const auto table = filled(queue, kTableRows * kRow, 2);
  const auto out = filled(queue, items * kRow, 0);
  const Kernel look_up = program.kernel("look_up");
  const auto run = [&](std::size_t first, std::size_t count) {
    queue.launch(look_up, {kRow / 4, count}, picks.slice(first * kPicks, count * kPicks), table,
                 out.slice(first * kRow, count * kRow));
  };
  const Workload workload{(kPicks + kRow + kPicks * kRow) * sizeof(float), 0, kRow / 4.0, items, 0};
  sweep(queue, program, {"table look-ups", workload, run, out, 2 * kPicks}, rows);
}

}  // namespace

void bench_batch(const CommonOptions& common) {
  const Queue queue(common.select_device());
  const Device device = queue.device();
  const bool cpu = device.info().kind == DeviceKind::cpu;
  const Program program = device.build({std::string(embedded::batch_cl), "batch.cl"},
                                       {.defines = {{"SIDE", std::to_string(kSide)},
                                                    {"FEATURES", std::to_string(kFeatures)},
                                                    {"PICKS", std::to_string(kPicks)}}});
  std::vector<Comparison> rows;
  {
    ProgressBar bar("measuring", 3);
    sweep_images(queue, program, cpu ? 1 << 10 : 1 << 13, rows);
    bar.show(1);
    sweep_layer(queue, program, cpu ? 1 << 12 : 1 << 17, rows);
    bar.show(2);
    sweep_look_ups(queue, program, cpu ? 1 << 16 : 1 << 20, rows);
    bar.show(3);
  }
  print_report(common, device, rows);
}

}  // namespace stoker::bench
