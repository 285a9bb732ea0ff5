#include <cmath>
#include <random>

#include "base/numbers.hpp"
#include "memory/slab_policy.hpp"
#include "property.hpp"
#include "unit/mock_driver.hpp"

namespace stoker::memory {
namespace {

struct PoolWithQueues {
  explicit PoolWithQueues(std::size_t limit, MemoryKind kind = MemoryKind::device)
      : pool(std::make_unique<mock::Upstream>(memory), {.kind = kind, .total_bytes = limit}) {}

  std::size_t driver_calls() { return pool.statistics().driver_allocations; }

  mock::Memory memory;
  Pool pool;
  mock::Client first{pool, memory.faults};
  mock::Client second{pool, memory.faults};
};

RC_GTEST_PROP(PoolGrowth, ALesserBlockNeverPinsALargeSlab, (bool pinned, bool on_another_queue)) {
  const std::size_t limit = std::size_t{1} << *rc::gen::inRange(26, 37);
  const std::size_t large = limit / 2 + *rc::gen::inRange<std::size_t>(0, limit / 4);
  const std::size_t lesser = std::max<std::size_t>(limit >> *rc::gen::inRange(3, 37), 1);
  PoolWithQueues with(limit, pinned ? MemoryKind::pinned : MemoryKind::device);
  mock::Client& other = on_another_queue ? with.second : with.first;

  Block* block = with.first.allocate(large);
  with.first.use(*block);
  const bool while_it_lives = *rc::gen::arbitrary<bool>();
  if (while_it_lives) other.allocate(lesser);
  Pool::free(block);
  if (*rc::gen::arbitrary<bool>()) with.first.queue.finish();
  if (!while_it_lives) other.allocate(lesser);
  RC_ASSERT(with.first.allocate(limit / 16 * 13) != nullptr);
}

TEST(PoolGrowth, SmallBlocksBetweenOthersPinNoneOfTheirSlabs) {
  PoolWithQueues with(80 * kGiB);
  std::vector<Block*> blocks;
  for (int count = 0; count < 40; ++count) {
    blocks.push_back(with.first.allocate(21 * kMiB));
    with.first.allocate(1000);
  }
  for (Block* block : blocks) Pool::free(block);
  with.pool.trim();
  EXPECT_EQ(with.memory.held, kPage);
}

TEST(PoolGrowth, ASlabFromBeforeTheLimitIsNotPinned) {
  PoolWithQueues with(80 * kGiB);
  Pool::free(with.first.allocate(400 * kMiB));
  with.pool.set_limit(512 * kMiB);
  with.first.allocate(kMiB);
  EXPECT_NE(with.first.allocate(500 * kMiB), nullptr);
}

TEST(PoolGrowth, SizesThatTakeTurnsSoonNeedNoDriverCall) {
  PoolWithQueues with(kGiB);
  std::size_t settled = 0;
  for (int round = 0; round < 10; ++round) {
    if (round == 3) settled = with.driver_calls();
    for (const std::size_t bytes : {std::size_t{4}, 600 * kMiB, kMiB, 200 * kMiB, 500 * kMiB})
      Pool::free(with.first.allocate(bytes));
  }
  EXPECT_EQ(with.driver_calls(), settled);
}

TEST(PoolGrowth, AtTheLimitAnyGapServesWithoutAWait) {
  PoolWithQueues with(64 * kMiB);
  Pool::free(with.first.allocate(64 * kMiB));
  Block* busy = with.first.allocate(kMiB * 40);
  with.first.use(*busy);
  Pool::free(busy);
  with.first.allocate(kMiB * 40);
  for (int count = 0; count < 100; ++count) with.first.allocate(count % 10 == 0 ? kMiB : 1000);
  EXPECT_EQ(with.first.queue.stream->ran, 0U);
  EXPECT_EQ(with.driver_calls(), 1U);
}

TEST(PoolGrowth, AReserveServesSmallBlocksAndKeepsItsLargeRoom) {
  PoolWithQueues with(kGiB);
  with.pool.reserve(900 * kMiB);
  Block* large = with.first.allocate(600 * kMiB);
  with.first.allocate(4);
  Pool::free(large);
  with.first.allocate(890 * kMiB);
  EXPECT_EQ(with.driver_calls(), 1U);
}

TEST(PoolGrowth, ADeviceFillsInUnderAHundredDriverCalls) {
  for (const std::size_t most : {4 * kMiB, 64 * kMiB}) {
    PoolWithQueues with(80 * kGiB);
    std::mt19937 random(1);
    std::uniform_real_distribution<double> exponent(18, std::log2(most));
    for (std::size_t live = 0, bytes = 0; live < 32 * kGiB; live += bytes)
      with.first.allocate(bytes = static_cast<std::size_t>(std::exp2(exponent(random))));
    EXPECT_LT(with.driver_calls(), 100U);
    EXPECT_LT(with.memory.held, 38 * kGiB);
  }
}

TEST(PoolGrowth, ALargeModelIsTightWhereverItsPeakFalls) {
  PoolWithQueues with(1024 * kGiB);
  std::size_t live = 0;
  while (live < 24 * kGiB) {
    for (const std::size_t bytes : {10 * kKiB, 5 * kMiB, 25 * kMiB, 25 * kMiB, 20 * kMiB}) {
      with.first.allocate(bytes);
      live += bytes;
    }
    if (live < kGiB) continue;
    ASSERT_LT(with.memory.held, live + live / 5) << "after " << with.driver_calls() << " calls";
  }
  EXPECT_LT(with.driver_calls(), 95U);
}

RC_GTEST_PROP(PoolGrowth, TheFirstSlabIsOnePageIfThatWillDo, ()) {
  PoolWithQueues with(80 * kGiB);
  with.first.allocate(*rc::gen::inRange<std::size_t>(1, kPage));
  RC_ASSERT(with.memory.held == kPage);
}

TEST(PoolGrowth, SmallBlocksInALargeArenaTakeOneDriverCall) {
  PoolWithQueues with(80 * kGiB);
  with.first.allocate(40 * kGiB);
  for (int count = 0; count < 500; ++count) with.first.allocate(128 * kKiB);
  EXPECT_EQ(with.driver_calls(), 2U);
  EXPECT_LT(with.memory.held, 40 * kGiB + 100 * kMiB);
}

RC_GTEST_PROP(PoolGrowth, OnlyASlabForOneBlockPassesASixteenthOfTheLimit, ()) {
  const auto up_to = [](std::size_t most) {
    return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, most + 1));
  };
  const std::size_t limit = 32 * kMiB << up_to(12);
  const std::size_t needed = 1 + up_to(limit >> up_to(12));
  const std::size_t bytes = up_to(limit);
  const std::size_t slab = slab_size(needed, {bytes, up_to(bytes), up_to(10000)}, limit);
  RC_ASSERT(slab >= needed);
  RC_ASSERT(slab <= std::max(limit / 16, round_up(needed, kPage)));
}

}  // namespace
}  // namespace stoker::memory
