#include <array>
#include <memory_resource>
#include <thread>

#include "conformance/suite.hpp"
#include "stopwatch.hpp"

namespace {

using stoker::InvalidArgument;
using stoker::MemoryKind;
using stoker::Queue;

constexpr std::size_t kMiB = std::size_t{1} << 20U;

class Memory : public Conformance {
 protected:
  ~Memory() override {
    device.pool().set_limit_share(1);
    device.pool().on_out_of_memory({});
  }

  /// Overwrites whatever the pool is willing to hand out now.
  static void scribble(const Queue& on, std::size_t count) {
    std::vector<stoker::Buffer<unsigned>> taken;
    for (int block = 0; block < 8; ++block)
      on.fill(taken.emplace_back(on.allocate<unsigned>(count)), 0xDEAD);
  }

  const std::vector<unsigned> data = counting<unsigned>(2, 41);
};

TEST_F(Memory, TransfersOfEverySize) {
  for (const std::size_t bytes :
       {std::size_t{0}, std::size_t{1}, std::size_t{4099}, 5 * kMiB + 1, 41 * kMiB + 3}) {
    std::vector<unsigned char> host(bytes);
    for (std::size_t at = 0; at < bytes; at += 61)
      host[at] = static_cast<unsigned char>(at / 61 % 251 + 1);
    if (bytes != 0) host.back() = 255;
    std::vector<unsigned char> source = host;
    const auto buffer = queue.upload(source);
    std::fill(source.begin(), source.end(), 0);
    EXPECT_TRUE(queue.download(buffer) == host) << bytes << " bytes";
  }
}

TEST_F(Memory, CopiesBetweenSlicesAndPinnedMemory) {
  const auto pinned = queue.allocate_host<int>(6);
  std::iota(pinned.begin(), pinned.end(), 1);
  const auto buffer = zeros<int>(8);
  queue.copy(pinned.slice(1, 3), buffer.slice(0, 3));
  queue.copy(buffer.slice(1, 2), buffer.slice(5, 2));
  queue.copy(buffer.slice(2, 6), pinned);
  queue.finish();
  EXPECT_EQ(std::vector(pinned.begin(), pinned.end()), (std::vector{4, 0, 0, 3, 4, 0}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { queue.copy(buffer.slice(0, 4), buffer.slice(3, 4)); },
                                      {"overlap"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { queue.copy(pinned, buffer); }, {"24 bytes over 32"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { return buffer.slice(7, 2); }, {"does not fit in 8"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { return buffer.slice(2, SIZE_MAX); }, {"does not fit"}));
}

TEST_F(Memory, FillsWithAnyPattern) {
  const auto check = [&]<class T>(T value, std::size_t count) {
    const auto buffer = zeros<T>(count + 2);
    queue.fill(buffer.slice(1, count), value);
    std::vector<T> expected(count + 2, value);
    expected.front() = expected.back() = T{};
    EXPECT_TRUE(queue.download(buffer) == expected) << sizeof(T) << "-byte pattern";
  };
  check('x', 5);
  check(std::uint16_t{0x1234}, 7);
  check(1.5F, 1001);
  check(0.1, 100'003);
  check(std::array<char, 3>{1, 2, 3}, 30'001);
  check(std::array<int, 5>{1, 2, 3, 4, 5}, 3);
}

TEST_F(Memory, EventsOrderQueues) {
  const Queue other(device);
  const auto middle = zeros<unsigned>(2);
  const auto out = zeros<unsigned>(2);
  queue.launch(kernel("slow_copy"), {2}, queue.upload(data), middle, slow_rounds());
  const stoker::Event copied = queue.record();
  other.wait(copied);
  other.copy(middle, out);
  EXPECT_EQ(other.download(out), data);
  EXPECT_TRUE(copied.done());
}

TEST_F(Memory, EventsCarryDeviceTimes) {
  if (is_rusticl()) GTEST_SKIP() << "Mesa 22 gives every command the time 0";
  const Queue timed(device, {.timed = true});
  const auto in = timed.upload(data);
  const auto out = timed.allocate<unsigned>(2);
  const auto time = [&](unsigned rounds) {
    const Stopwatch watch;
    const stoker::Event start = timed.record();
    timed.launch(kernel("slow_copy"), {2}, in, out, rounds);
    const double seconds = timed.record().seconds_since(start);
    EXPECT_LE(seconds, watch.seconds() * 1.05);
    return seconds;
  };
  EXPECT_GE(time(1), 0);
  // Five million dependent multiplications take a millisecond on any clock rate.
  EXPECT_GT(time(slow_rounds()), is_simulated() ? 0 : 1e-3);
  EXPECT_TRUE(throws<InvalidArgument>([&] { return queue.record().seconds_since(queue.record()); },
                                      {".timed = true"}));
}

TEST_F(Memory, ABufferDroppedInUseIsNotHandedToAnotherQueue) {
  const Queue other(device);
  const auto out = zeros<unsigned>(2);
  queue.launch(kernel("slow_copy"), {2}, queue.upload(data), out, slow_rounds());
  scribble(other, 2);
  EXPECT_EQ(queue.download(out), data);
}

TEST_F(Memory, ABufferUsedOnAnotherQueueIsNotReusedUnderIt) {
  const auto out = zeros<unsigned>(2);
  auto in = queue.upload(data);
  queue.finish();
  const stoker::Event copied = [&] {
    // The queue dies first, with its work and the free both pending.
    const Queue other(device);
    other.launch(kernel("slow_copy"), {2}, in, out, slow_rounds());
    return other.record();
  }();
  std::thread([&] { in = {}; }).join();
  scribble(queue, 2);
  device.pool().trim();
  copied.wait();
  EXPECT_EQ(queue.download(out), data);
}

TEST_F(Memory, AnotherQueueWaitsForABlocksEarlierTenant) {
  const Queue other(device);
  const auto out = zeros<unsigned>(2);
  queue.launch(kernel("slow_copy"), {2}, queue.upload(data), out, slow_rounds());
  const auto reused = queue.allocate<unsigned>(2);
  other.fill(reused, 0xDEAD);
  other.finish();
  EXPECT_EQ(queue.download(out), data);
}

TEST_F(Memory, PinnedMemoryIsReusedOnlyAfterItsCopy) {
  const auto out = zeros<unsigned>(2);
  queue.launch(kernel("slow_copy"), {2}, queue.upload(data), zeros<unsigned>(2), slow_rounds());
  for (const unsigned value : {7U, 0xDEADU}) {
    const auto pinned = queue.allocate_host<unsigned>(2);
    pinned[0] = pinned[1] = value;
    if (value == 7) queue.copy(pinned, out);
  }
  EXPECT_EQ(queue.download(out), (std::vector{7U, 7U}));
}

TEST_F(Memory, TheLimitIsExactAndTheErrorExplains) {
  const stoker::Pool pool = device.pool();
  queue.finish();
  pool.trim();
  ASSERT_EQ(pool.statistics().reserved_bytes, 0U);
  pool.set_limit(3 * kMiB + 5);
  auto everything = queue.allocate<char>(3 * kMiB + 5, {.tag = "everything"});
  EXPECT_TRUE(
      throws<stoker::OutOfMemory>([&] { return queue.allocate<char>(1000); },
                                  {"1000 B", device.id(), "Live: 3.0 MiB", "reserved: 3.0 MiB",
                                   "largest free block: 0 B", "memory_test.cpp", "(everything)"}));
  pool.on_out_of_memory(
      [&](std::size_t bytes) { return bytes == 1000 && !std::exchange(everything, {}).empty(); });
  const auto small = queue.allocate<char>(1000);
  EXPECT_TRUE(everything.empty());
  EXPECT_EQ(pool.statistics().live_bytes, 1000U);
}

TEST_F(Memory, WhatIsAvailableCanBeAllocated) {
  const stoker::Pool pool = device.pool();
  EXPECT_GT(pool.available_bytes(), 0U);
  EXPECT_LE(pool.available_bytes(), device.info().memory_bytes);
  queue.finish();
  pool.trim();
  pool.set_limit(8 * kMiB);
  const auto half = queue.allocate<char>(4 * kMiB);
  EXPECT_EQ(pool.available_bytes(), 4 * kMiB);
  const auto rest = queue.allocate<char>(pool.available_bytes());
  EXPECT_EQ(pool.available_bytes(), 0U);
}

TEST_F(Memory, AViewOfATemporaryKeepsTheMemory) {
  using View = stoker::View<unsigned>;
  {
    const View whole = queue.upload(data);
    const View part = queue.upload(data).slice(1, 1);
    View assigned;
    assigned = queue.upload(data);
    const View part_of_a_copy = View(assigned).slice(0, 1);
    assigned = {};
    scribble(queue, data.size());
    EXPECT_EQ(queue.download(whole), data);
    EXPECT_EQ(queue.download(part), std::vector{data[1]});
    EXPECT_EQ(queue.download(part_of_a_copy), std::vector{data[0]});
    EXPECT_EQ(device.pool().statistics().live_blocks, 3U);
  }
  EXPECT_EQ(device.pool().statistics().live_blocks, 0U);

  // NOLINTBEGIN(*-use-after-move, performance-*): a view must take nothing from its buffer
  const auto by_value = [&](View view) { return queue.download(view); };
  EXPECT_EQ(by_value(queue.upload(data)), data);
  auto named = queue.upload(data);
  EXPECT_EQ(by_value(std::move(named)), data);
  const auto moved = std::move(named);
  // NOLINTEND(*-use-after-move, performance-*)
  scribble(queue, data.size());
  EXPECT_EQ(queue.download(moved), data);
}

TEST_F(Memory, EveryUseOfAViewThatOutlivedItsBufferThrows) {
  stoker::View<unsigned> view;
  stoker::HostView<unsigned> host_view;
  {
    const Queue short_lived(device);
    const auto buffer = short_lived.upload(data);
    const auto host_buffer = short_lived.allocate_host<unsigned>(2);
    view = buffer;
    host_view = host_buffer;
    short_lived.finish();
  }
  const auto kernel = device.kernel("kernel void set(global uint* v) { v[0] = 1; }", "set");
  // The second time, the queue's part of the pool has gone too, and a new one has its records.
  for (int round = 0; round < 2; ++round) {
    const Queue next(device);
    const auto tenant = next.upload(data);
    for (const auto& use : std::vector<std::function<void()>>{
             [&] { static_cast<void>(queue.download(view)); }, [&] { queue.upload(data, view); },
             [&] { queue.fill(view.slice(1, 1), 0); }, [&] { queue.copy(view, tenant); },
             [&] { queue.copy(tenant, view); }, [&] { queue.copy(host_view, tenant); },
             [&] { queue.launch(kernel, {1}, view); }, [&] { view.used_on(queue); },
             [&] { static_cast<void>(view.data()); }, [&] { host_view[0] = 1; },
             [&] { static_cast<void>(host_view.begin()); }}) {
      EXPECT_TRUE(throws<InvalidArgument>(use, {"buffer has been dropped"}));
    }
    EXPECT_EQ(next.download(tenant), data);
    device.pool().trim();
    device.pool(MemoryKind::pinned).trim();
  }
}

TEST_F(Memory, ImpossibleSizesAreRefused) {
  EXPECT_TRUE(throws<stoker::OutOfMemory>([&] { return queue.allocate<double>(SIZE_MAX / 4); },
                                          {"overflows"}));
  EXPECT_TRUE(throws<stoker::OutOfMemory>([&] { return queue.allocate<char>(SIZE_MAX); },
                                          {"one allocation holds at most"}));
  EXPECT_TRUE(throws<stoker::OutOfMemory>(
      [&] { return queue.allocate<char>(device.info().max_allocation_bytes + 1); }, {"at most"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { return queue.allocate<char>(1, {.alignment = 48}); },
                                      {"power of two"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { device.pool().set_limit_share(1.5); }, {"at most 1"}));
  EXPECT_EQ(queue.download(queue.upload(data)), data);
}

TEST_F(Memory, OwnersNameTheTagAndTheLine) {
  const int line = __LINE__ + 1;
  const auto weights = queue.allocate<float>(1000, {.tag = std::string("weights")});
  const stoker::Owner largest = device.pool().owners().at(0);
  EXPECT_EQ(std::tie(largest.tag, largest.file, largest.line, largest.bytes),
            std::tuple("weights", __FILE__, line, 4000U));
}

TEST_F(Memory, StandardContainersInPinnedMemory) {
  const stoker::Pool pool = device.pool(MemoryKind::pinned);
  {
    stoker::PinnedResource resource(queue);
    std::pmr::vector<unsigned> values(data.begin(), data.end(), &resource);
    std::vector<double, stoker::Allocator<double, MemoryKind::pinned>> more(
        100, stoker::Allocator<double, MemoryKind::pinned>(queue));
    EXPECT_EQ(pool.statistics().live_bytes, 808U);
    EXPECT_EQ(queue.download(queue.upload(values)), data);
    void* aligned = resource.allocate(10, 1 << 16);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(aligned) % (1 << 16), 0U);
    resource.deallocate(aligned, 10, 1 << 16);
    EXPECT_TRUE(
        throws<InvalidArgument>([&] { stoker::free_raw(queue, aligned); }, {"not a live pointer"}));
  }
  EXPECT_EQ(pool.statistics().live_bytes, 0U);
}

}  // namespace
