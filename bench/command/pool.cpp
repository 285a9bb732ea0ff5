#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <random>

#include "byte_sizes.hpp"
#include "command/benchmarks.hpp"
#include "command/load_peers.hpp"
#include "command/report.hpp"
#include "stopwatch.hpp"

namespace stoker::bench {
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
struct RandomWorkload {
  struct Step {
    std::uint32_t slot;
    std::uint32_t bytes;
  };

  RandomWorkload(std::size_t its_slots, Sizes sizes, unsigned seed) : slots(its_slots) {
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

class PoolWorkload {
 public:
  PoolWorkload(const Device& device, std::size_t slots, Sizes sizes, unsigned seed = 1)
      : queue(device), workload_(slots, sizes, seed), live_(slots) {}

  template <class Use>
  double run(std::size_t count, const Use& use) {
    return workload_.run(count, [&](RandomWorkload::Step step) {
      // The time is to be the pool's, and not that of a cache miss in this table.
      const Buffer<char>* upcoming = &live_[workload_.upcoming().slot];
      __builtin_prefetch(upcoming);
      __builtin_prefetch(reinterpret_cast<const char*>(upcoming + 1) - 1);
      Buffer<char>& slot = live_[step.slot];
      slot = {};
      slot = queue.allocate<char>(step.bytes);
      use(slot);
    });
  }
  double run(std::size_t count) {
    return run(count, [](const Buffer<char>&) {});
  }

  void verify(const BareDriver& driver) const {
    std::vector<std::pair<BareDriver::Location, std::size_t>> blocks;
    blocks.reserve(live_.size());
    for (const Buffer<char>& buffer : live_)
      blocks.emplace_back(driver.locate(buffer), buffer.size());
    std::ranges::sort(blocks);
    const auto overlap = [](const auto& earlier, const auto& later) {
      const auto& [space, address] = earlier.first;
      return space == later.first.first && address + earlier.second > later.first.second;
    };
    if (std::ranges::adjacent_find(blocks, overlap) != blocks.end())
      throw Error("two live blocks overlap");
  }

  const Queue queue;

 private:
  RandomWorkload workload_;
  std::vector<Buffer<char>> live_;
};

class DriverAllocator : public BareAllocator {
 public:
  DriverAllocator(BareDriver& bare, bool pooled) : bare_(bare), pooled_(pooled) {}

  void* allocate(std::size_t bytes) override {
    return pooled_ ? bare_.allocate_async(bytes) : bare_.allocate(bytes);
  }
  void free(void* memory, std::size_t /*bytes*/) override {
    pooled_ ? bare_.free_async(memory) : bare_.free(memory);
  }

 private:
  BareDriver& bare_;
  bool pooled_;
};

class PeerWorkload {
 public:
  PeerWorkload(std::string its_name, std::unique_ptr<BareAllocator> allocator, Sizes sizes,
               std::size_t its_steps)
      : name(std::move(its_name)),
        steps(its_steps),
        allocator_(std::move(allocator)),
        workload_(kLiveBlocks, sizes, 1),
        live_(kLiveBlocks) {}

  double run(std::size_t count, const std::function<void(void*)>& use = {}) {
    return workload_.run(count, [&](RandomWorkload::Step step) {
      auto& [memory, bytes] = live_[step.slot];
      if (memory != nullptr) allocator_->free(memory, bytes);
      bytes = step.bytes;
      memory = allocator_->allocate(bytes);
      if (use) use(memory);
    });
  }

  std::string name;
  std::size_t steps;  ///< enough for one timing

 private:
  std::unique_ptr<BareAllocator> allocator_;
  RandomWorkload workload_;
  std::vector<std::pair<void*, std::size_t>> live_;
};

const char* allocator_name(Backend backend) {
  if (backend == Backend::cuda) return "cudaMalloc (cuMemAlloc)";
  return backend == Backend::opencl ? "clCreateBuffer" : "sycl::malloc_device";
}

std::vector<PeerWorkload> peers_of(Backend backend, BareDriver& bare, Sizes sizes) {
  std::vector<PeerWorkload> peers;
  peers.emplace_back(allocator_name(backend), std::make_unique<DriverAllocator>(bare, false), sizes,
                     1000);
  if (const char* pool = bare.pool_name())
    peers.emplace_back(pool, std::make_unique<DriverAllocator>(bare, true), sizes, 100'000);
  if (backend != Backend::cuda) return peers;
  // Over twice what will be live, so that it never has to grow.
  if (auto rmm = open_rmm_pool(bare, kLiveBlocks * sizes.most / 4)) {
    peers.emplace_back("RMM's pool_memory_resource", std::move(rmm), sizes, 100'000);
  } else {
    fmt::print(stderr, "RMM's pool is left out; docs/performance.md says how to build that peer\n");
  }
  return peers;
}

/// Adds up the time from the end of one launch to the start of the next.
class BetweenLaunches {
 public:
  template <class Launch>
  void around(const Launch& launch) {
    total_ += Clock::now() - last_end_;
    launch();
    last_end_ = Clock::now();
  }
  [[nodiscard]] double seconds() const { return total_.count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_end_ = Clock::now();
  std::chrono::duration<double> total_{};
};

/// Launches a kernel on each new block, as a program would. That pushes an allocator's tables out
/// of the caches, gives it work in flight to track, and shows any cost that it puts off.
void compare_with_launches(PoolWorkload& ours, std::vector<PeerWorkload>& peers, BareDriver& bare,
                           std::vector<Comparison>& rows) {
  constexpr std::size_t kBurst = 100;
  const Queue& queue = ours.queue;
  const Backend backend = queue.device().info().backend;
  const std::string portable = "kernel void touch(global float* v, float x) { v[0] = x; }";
  const std::string native = "extern \"C\" __global__ void touch(float* v, float x) { v[0] = x; }";
  const Kernel kernel = queue.device().kernel(portable, "touch");
  void* bare_kernel =
      bare_kernels(bare, backend == Backend::cuda ? native : portable, {"touch"})[0];
  const auto kept = queue.allocate<float>(1);

  using Burst = std::function<void(BetweenLaunches&)>;
  std::vector<Burst> bursts{[&](BetweenLaunches& gaps) {
    ours.run(kBurst, [&](const Buffer<char>& block) {
      gaps.around([&] { queue.launch(kernel, {1}, block, 1.0F); });
    });
  }};
  for (PeerWorkload& peer : peers) {
    bursts.emplace_back([&](BetweenLaunches& gaps) {
      peer.run(kBurst, [&](void* block) {
        gaps.around([&] {
          bare.launch(bare_kernel, 1, 1, {&block, 1}, 1);
          // `sycl::free`, the first peer's, may not be given memory that a kernel still uses.
          if (backend == Backend::sycl && &peer == peers.data()) bare.finish();
        });
      });
    });
  }
  bursts.emplace_back([&](BetweenLaunches& gaps) {
    for (std::size_t step = 0; step < kBurst; ++step)
      gaps.around([&] { queue.launch(kernel, {1}, kept, 2.0F); });
  });
  const auto nanoseconds = [&](const std::vector<Burst>& compared, bool with_launches) {
    std::vector<std::function<double()>> sides;
    sides.reserve(compared.size());
    for (const Burst& burst : compared) {
      sides.emplace_back([&] {
        BetweenLaunches gaps;
        const double whole = seconds_of([&] {
          burst(gaps);
          queue.finish();
          bare.finish();
        });
        return 1e9 / kBurst * (with_launches ? whole : gaps.seconds());
      });
    }
    return interleaved_medians(31, sides);
  };

  const std::vector<double> whole = nanoseconds(bursts, true);
  const std::vector<double> between = nanoseconds(bursts, false);
  // The peers' bursts take milliseconds, after which Stoker's starts with cold caches.
  const std::vector<double> alone = nanoseconds({bursts.front(), bursts.back()}, true);
  if (queue.download(kept)[0] != 2) throw Error("a launch gave a wrong result");
  const std::string what = "free, allocate and launch";
  rows.push_back({what + ", no peer between", "ns", alone[0], alone[1], "Stoker's launch alone"});
  rows.push_back({what, "ns", whole[0], whole.back(), "Stoker's launch alone"});
  for (std::size_t at = 0; at < peers.size(); ++at)
    rows.push_back({what, "ns", whole[0], whole[at + 1], peers[at].name});
  for (std::size_t at = 0; at < peers.size(); ++at) {
    rows.push_back(
        {"free and allocate between launches", "ns", between[0], between[at + 1], peers[at].name});
  }
}

void compare_with_peers(const Device& device, std::vector<Comparison>& rows) {
  // Up to four allocators hold their blocks at once.
  const Sizes sizes = mixed_sizes(device, 2 * kLiveBlocks);
  PoolWorkload ours(device, kLiveBlocks, sizes);
  const auto bare = open_bare_driver(ours.queue);
  std::vector<PeerWorkload> peers = peers_of(device.info().backend, *bare, sizes);
  std::vector<std::function<double()>> sides{[&] { return ours.run(kSteps); }};
  for (PeerWorkload& peer : peers) sides.emplace_back([&] { return peer.run(peer.steps); });
  const auto times = interleaved_medians(5, sides);
  ours.verify(*bare);
  for (std::size_t at = 0; at < peers.size(); ++at)
    rows.push_back({"free and allocate, 1000 live", "ns", times[0], times[at + 1], peers[at].name});
  compare_with_launches(ours, peers, *bare, rows);
}

/// Millions of pairs a second, with a queue for each thread.
double threaded_rate(const Device& device, std::size_t threads, Sizes sizes) {
  std::vector<std::unique_ptr<PoolWorkload>> workloads;
  for (unsigned seed = 1; seed <= threads; ++seed)
    workloads.push_back(std::make_unique<PoolWorkload>(device, kLiveBlocks, sizes, seed));
  const double seconds =
      interleaved_medians(5, {[&] {
                            return seconds_of([&] {
                              std::vector<std::future<double>> running;
                              running.reserve(threads);
                              for (const auto& workload : workloads)
                                running.push_back(std::async(
                                    std::launch::async, [&] { return workload->run(kSteps); }));
                              for (auto& thread : running) thread.get();
                            });
                          }})[0];
  const auto bare = open_bare_driver(workloads[0]->queue);
  for (const auto& workload : workloads) workload->verify(*bare);
  return static_cast<double>(threads * kSteps) / seconds / 1e6;
}

}  // namespace

void bench_pool(const CommonOptions& common, std::size_t many_blocks) {
  const Device device = common.select_device();
  std::vector<Comparison> rows;
  compare_with_peers(device, rows);
  const double few_blocks = rows[0].stoker;

  const std::size_t threads = std::min<std::size_t>(place({.device = device.id()}).cores, 16);
  const Sizes sizes = mixed_sizes(device, 2 * threads * kLiveBlocks);
  const double alone = threaded_rate(device, 1, sizes);
  rows.push_back({fmt::format("pairs on {} threads", threads), "M/s",
                  threaded_rate(device, threads, sizes), alone, "Stoker on one thread"});

  device.pool().trim();
  if (many_blocks > device.info().memory_bytes / 1024)
    throw UsageError(fmt::format("{} cannot hold that many --blocks", device.id()));
  PoolWorkload many(device, many_blocks, mixed_sizes(device, 4 * many_blocks));
  const double nanoseconds = interleaved_medians(3, {[&] { return many.run(kSteps); }})[0];
  many.verify(*open_bare_driver(many.queue));
  rows.push_back({fmt::format("free and allocate, {} live", many_blocks), "ns", nanoseconds,
                  few_blocks, "Stoker with 1000 live"});
  print_report(common, device, rows);
}

}  // namespace stoker::bench
