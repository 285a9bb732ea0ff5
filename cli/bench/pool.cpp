#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <random>

#include "base/numbers.hpp"
#include "base/resources.hpp"
#include "bench/bare.hpp"
#include "bench/report.hpp"
#include "commands.hpp"
#include "stopwatch.hpp"

namespace stoker::cli {
namespace {

constexpr std::size_t kLiveBlocks = 1000;
constexpr std::size_t kSteps = 1 << 20;

/// Sizes are log-uniform between these.
struct Sizes {
  std::size_t least;
  std::size_t most;
};

/// From 4 KiB to 64 MiB, or less if `blocks` of them would take much of the device.
Sizes mixed_sizes(const Device& device, std::size_t blocks) {
  const std::size_t most = std::clamp(2 * device.info().memory_bytes / blocks, kKiB, 64 * kMiB);
  return {std::clamp<std::size_t>(most / 16384, 256, 4 * kKiB), most};
}

/// Each step frees the block in a random slot, and allocates one of a new size in its place.
struct Churn {
  struct Step {
    std::uint32_t slot;
    std::uint32_t bytes;
  };

  Churn(std::size_t its_slots, Sizes sizes, unsigned seed) : slots(its_slots) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> exponent(std::log2(sizes.least), std::log2(sizes.most));
    for (std::size_t step = 0; step < slots + kSteps; ++step) {
      steps.push_back({static_cast<std::uint32_t>(step < slots ? step : random() % slots),
                       static_cast<std::uint32_t>(std::exp2(exponent(random)))});
    }
  }

  /// Nanoseconds a step, going on from where the last call stopped.
  template <class Replace>
  double run(std::size_t count, const Replace& replace) {
    for (; next < slots; ++next) replace(steps[next]);
    return 1e9 / static_cast<double>(count) * seconds_of([&] {
             for (std::size_t done = 0; done < count; ++done) {
               replace(steps[next]);
               if (++next == steps.size()) next = slots;
             }
           });
  }

  [[nodiscard]] Step upcoming() const { return steps[std::min(next + 8, steps.size() - 1)]; }

  std::size_t slots;
  std::vector<Step> steps;
  std::size_t next = 0;
};

class OurChurn {
 public:
  OurChurn(const Device& device, std::size_t slots, Sizes sizes, unsigned seed = 1)
      : queue(device), churn_(slots, sizes, seed), live_(slots) {}

  template <class Use>
  double run(std::size_t count, const Use& use) {
    return churn_.run(count, [&](Churn::Step step) {
      // The time is to be the pool's, and not that of a cache miss in this table.
      __builtin_prefetch(&live_[churn_.upcoming().slot]);
      Buffer<char>& slot = live_[step.slot];
      slot = {};
      slot = queue.allocate<char>(step.bytes);
      use(slot);
    });
  }
  double run(std::size_t count) {
    return run(count, [](const Buffer<char>&) {});
  }

  void verify() const {
    std::vector<detail::Memory> blocks;
    for (const auto& buffer : live_) blocks.push_back(detail::Access::memory(buffer.view()));
    const auto place = [](const detail::Memory& block) {
      return std::pair(reinterpret_cast<std::uintptr_t>(block.base), block.offset);
    };
    std::sort(blocks.begin(), blocks.end(),
              [&](const auto& a, const auto& b) { return place(a) < place(b); });
    const auto overlap = [](const auto& a, const auto& b) {
      return a.base == b.base && a.offset + a.bytes > b.offset;
    };
    if (std::adjacent_find(blocks.begin(), blocks.end(), overlap) != blocks.end())
      throw Error("two live blocks overlap");
  }

  const Queue queue;

 private:
  Churn churn_;
  std::vector<Buffer<char>> live_;
};

class BareChurn {
 public:
  BareChurn(Bare& bare, Sizes sizes, bool pooled)
      : bare_(bare), pooled_(pooled), churn_(kLiveBlocks, sizes, 1), live_(kLiveBlocks) {}
  BareChurn(const BareChurn&) = delete;
  BareChurn& operator=(const BareChurn&) = delete;

  double run(std::size_t count, const std::function<void(void*)>& use = {}) {
    return churn_.run(count, [&](Churn::Step step) {
      void*& slot = live_[step.slot];
      if (slot != nullptr) pooled_ ? bare_.free_async(slot) : bare_.free(slot);
      slot = pooled_ ? bare_.allocate_async(step.bytes) : bare_.allocate(step.bytes);
      if (use) use(slot);
    });
  }

 private:
  Bare& bare_;
  bool pooled_;
  Churn churn_;
  std::vector<void*> live_;
};

const char* allocator_name(Backend backend) {
  if (backend == Backend::cuda) return "cudaMalloc (cuMemAlloc)";
  return backend == Backend::opencl ? "clCreateBuffer" : "sycl::malloc_device";
}

/// Shows any cost that an allocator puts off until a block's first use.
void compare_first_launches(OurChurn& ours, BareChurn& theirs, Bare& bare,
                            std::vector<Comparison>& rows) {
  constexpr std::size_t kBurst = 100;
  const Queue& queue = ours.queue;
  const Backend backend = queue.device().info().backend;
  const std::string portable = "kernel void touch(global float* v, float x) { v[0] = x; }";
  const std::string native = "extern \"C\" __global__ void touch(float* v, float x) { v[0] = x; }";
  const Kernel kernel = queue.device().kernel(portable, "touch");
  void* bare_kernel = bare.build(backend == Backend::cuda ? native : portable, "", {"touch"})[0];
  const auto kept = queue.allocate<float>(1);
  const auto burst = [&](const auto& work) {
    return [&, work] {
      return 1e9 / kBurst * seconds_of([&] {
               work();
               queue.finish();
               bare.finish();
             });
    };
  };
  const auto times = interleaved_medians(31, {burst([&] {
                                                ours.run(kBurst, [&](const Buffer<char>& block) {
                                                  queue.launch(kernel, {1}, block, 1.0F);
                                                });
                                              }),
                                              burst([&] {
                                                for (std::size_t i = 0; i < kBurst; ++i)
                                                  queue.launch(kernel, {1}, kept, 2.0F);
                                              }),
                                              burst([&] {
                                                theirs.run(kBurst, [&](void* block) {
                                                  bare.launch(bare_kernel, 1, 1, {&block, 1}, 1);
                                                  // USM may not be freed while a kernel uses it.
                                                  if (backend == Backend::sycl) bare.finish();
                                                });
                                              })});
  if (queue.download(kept)[0] != 2) throw Error("a launch gave a wrong result");
  rows.push_back({"free, allocate and launch", "ns", times[0], times[1], "Stoker's launch alone"});
  rows.push_back({"free, allocate and launch", "ns", times[0], times[2], allocator_name(backend)});
}

void compare_with_driver(const Device& device, std::vector<Comparison>& rows) {
  // Three allocators hold their blocks at once.
  const Sizes sizes = mixed_sizes(device, 2 * kLiveBlocks);
  OurChurn ours(device, kLiveBlocks, sizes);
  const auto bare = open_bare(ours.queue);
  BareChurn plain(*bare, sizes, false);
  BareChurn pooled(*bare, sizes, true);
  std::vector<std::function<double()>> sides{[&] { return ours.run(kSteps); },
                                             [&] { return plain.run(1000); }};
  if (device.info().backend == Backend::cuda)
    sides.emplace_back([&] { return pooled.run(100'000); });
  const auto times = interleaved_medians(5, sides);
  ours.verify();
  const std::string what = "free and allocate, 1000 live";
  rows.push_back({what, "ns", times[0], times[1], allocator_name(device.info().backend)});
  if (times.size() > 2)
    rows.push_back({what, "ns", times[0], times[2], "cudaMallocAsync (cuMemAllocAsync)"});
  compare_first_launches(ours, plain, *bare, rows);
}

/// Millions of pairs a second, with a queue for each thread.
double threaded_rate(const Device& device, std::size_t threads, Sizes sizes) {
  std::vector<std::unique_ptr<OurChurn>> churns;
  for (unsigned seed = 1; seed <= threads; ++seed)
    churns.push_back(std::make_unique<OurChurn>(device, kLiveBlocks, sizes, seed));
  const double seconds = interleaved_medians(
      5, {[&] {
        return seconds_of([&] {
          std::vector<std::future<double>> running;
          running.reserve(threads);
          for (const auto& churn : churns)
            running.push_back(std::async(std::launch::async, [&] { return churn->run(kSteps); }));
          for (auto& thread : running) thread.get();
        });
      }})[0];
  for (const auto& churn : churns) churn->verify();
  return static_cast<double>(threads * kSteps) / seconds / 1e6;
}

}  // namespace

void bench_pool(const CommonOptions& common, std::size_t many_blocks) {
  const Device device = common.select_device();
  std::vector<Comparison> rows;
  compare_with_driver(device, rows);
  const double few_blocks = rows[0].stoker;

  const std::size_t threads = std::min<std::size_t>(usable_cores(), 16);
  const Sizes sizes = mixed_sizes(device, 2 * threads * kLiveBlocks);
  const double alone = threaded_rate(device, 1, sizes);
  rows.push_back({fmt::format("pairs on {} threads", threads), "M/s",
                  threaded_rate(device, threads, sizes), alone, "Stoker on one thread"});

  device.pool().trim();
  if (many_blocks > device.info().memory_bytes / 1024)
    throw UsageError(fmt::format("{} cannot hold that many --blocks", device.id()));
  OurChurn many(device, many_blocks, mixed_sizes(device, 4 * many_blocks));
  const double nanoseconds = interleaved_medians(3, {[&] { return many.run(kSteps); }})[0];
  many.verify();
  rows.push_back({fmt::format("free and allocate, {} live", many_blocks), "ns", nanoseconds,
                  few_blocks, "Stoker with 1000 live"});
  print_report(common, device, rows);
}

}  // namespace stoker::cli
