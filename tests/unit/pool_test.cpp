#include <gtest/gtest.h>

#include "base/numbers.hpp"
#include "expect_error.hpp"
#include "unit/mock_driver.hpp"

namespace stoker::memory {
namespace {

using mock::address;

class PoolTest : public testing::Test {
 protected:
  mock::Memory memory;
  Pool pool{std::make_unique<mock::Upstream>(memory),
            {.total_bytes = 64 * kMiB, .max_slab_bytes = 16 * kMiB}};
  mock::Client first{pool, memory.faults};
  mock::Client second{pool, memory.faults};
};

TEST_F(PoolTest, AHitMakesNoDriverCallEvenWithWorkPending) {
  Block* block = first.allocate(1000);
  const std::uintptr_t place = address(block);
  const std::size_t calls = memory.faults.calls;
  first.use(*block);
  Pool::free(block);
  EXPECT_EQ(address(first.allocate(900)), place);
  EXPECT_EQ(memory.faults.calls, calls);
}

TEST_F(PoolTest, NeighboursCoalesce) {
  std::vector<Block*> blocks;
  for (int count = 0; count < 4; ++count) blocks.push_back(first.allocate(512 * kKiB));
  for (const int index : {2, 0, 3, 1}) Pool::free(blocks[index]);
  first.allocate(2 * kMiB);
  EXPECT_EQ(pool.statistics().driver_allocations, 1U);
}

class PoolReuse : public PoolTest, public testing::WithParamInterface<bool> {};

TEST_P(PoolReuse, AnotherQueueGetsABlockOnceItIsOrderedOrComplete) {
  Block* block = first.allocate(2 * kMiB);
  const std::uintptr_t place = address(block);
  first.use(*block);
  Pool::free(block);
  EXPECT_NE(address(second.allocate(2 * kMiB)), place);
  GetParam() ? second.progress->follow(*first.progress, first.progress->record(false))
             : first.queue.finish();
  EXPECT_EQ(address(second.allocate(2 * kMiB)), place);
}

INSTANTIATE_TEST_SUITE_P(ByOrderOrCompletion, PoolReuse, testing::Bool());

TEST_F(PoolTest, ANewQueueAtADeadOnesAddressInheritsNothing) {
  std::optional<mock::Client> client(std::in_place, pool, memory.faults);
  Block* block = client->allocate(2 * kMiB);
  const std::uintptr_t place = address(block);
  client->use(*block);
  Pool::free(block);
  const auto stream = client->queue.stream;
  client.emplace(pool, memory.faults);
  EXPECT_NE(address(client->allocate(2 * kMiB)), place);
  stream->run_to(SIZE_MAX);
  EXPECT_EQ(address(client->allocate(2 * kMiB)), place);
}

TEST_F(PoolTest, TrimLeavesWorkInFlightAlone) {
  Block* block = first.allocate(kMiB);
  second.use(*block);
  Pool::free(block);
  EXPECT_EQ(pool.trim(), 0U);
  EXPECT_EQ(second.queue.stream->ran, 0U);
  second.queue.finish();
  EXPECT_EQ(pool.trim(), 2 * kMiB);
}

TEST_F(PoolTest, AtTheLimitItWaitsThenTrimsThenAsksThenThrows) {
  pool.set_limit(8 * kMiB);
  Block* small = first.allocate(2 * kMiB);
  second.use(*small);
  Pool::free(small);
  Block* all = first.allocate(8 * kMiB);
  EXPECT_EQ(second.queue.stream->ran, 1U);
  int asked = 0;
  pool.on_out_of_memory([&](std::size_t) { return ++asked < 3; });
  EXPECT_TRUE(throws<OutOfMemory>([&] { return second.allocate(1); },
                                  {"limit", "8.0 MiB in 1 block", "mock_driver.hpp"}));
  EXPECT_EQ(asked, 3);
  Pool::free(all);
  EXPECT_NE(second.allocate(8 * kMiB), nullptr);
}

TEST_F(PoolTest, AnotherProcessTakesTheMemory) {
  memory.capacity = kMiB;
  first.allocate(kMiB);
  EXPECT_TRUE(throws<OutOfMemory>([&] { return first.allocate(1); }, {"another process"}));
  memory.capacity = SIZE_MAX;
  EXPECT_NE(first.allocate(1), nullptr);
}

TEST_F(PoolTest, WhatIsAvailableCountsIdleBytesOtherProcessesAndTheLimit) {
  EXPECT_EQ(pool.available_bytes(), 64 * kMiB);
  memory.capacity = 32 * kMiB;
  EXPECT_EQ(pool.available_bytes(), 32 * kMiB);
  first.allocate(4 * kMiB);
  Pool::free(first.allocate(8 * kMiB));
  EXPECT_EQ(pool.available_bytes(), 28 * kMiB);
  pool.set_limit(10 * kMiB);
  EXPECT_EQ(pool.available_bytes(), 6 * kMiB);
  pool.set_limit(kMiB);
  EXPECT_EQ(pool.available_bytes(), 0U);
}

TEST_F(PoolTest, TheLargestSlabIsTheLargestRequest) {
  EXPECT_NE(first.allocate(16 * kMiB), nullptr);
  EXPECT_TRUE(
      throws<OutOfMemory>([&] { return first.allocate(16 * kMiB + 1); }, {"at most 16.0 MiB"}));
  EXPECT_TRUE(
      throws<OutOfMemory>([&] { return first.allocate(1, std::size_t{1} << 63U); }, {"at most"}));
}

TEST_F(PoolTest, AReserveServesEveryQueueWithoutTheDriver) {
  pool.reserve(40 * kMiB);
  const std::size_t slabs = pool.statistics().driver_allocations;
  for (int count = 0; count < 15; ++count) {
    first.allocate(kMiB);
    second.allocate(kMiB);
  }
  EXPECT_EQ(pool.statistics().driver_allocations, slabs);
  EXPECT_EQ(memory.held, 40 * kMiB);
  EXPECT_TRUE(throws<OutOfMemory>([&] { pool.reserve(65 * kMiB); }, {"limit"}));
}

TEST_F(PoolTest, ThePeakIsOfAllQueuesAtOneTime) {
  Pool::free(first.allocate(1000));
  Pool::free(second.allocate(1000));
  Block* a = first.allocate(600);
  Block* b = second.allocate(700);
  Pool::free(a);
  Pool::free(b);
  EXPECT_EQ(pool.statistics().peak_live_bytes, 1300U);
  pool.reset_peaks();
  EXPECT_EQ(pool.statistics().peak_live_bytes, 0U);
}

}  // namespace
}  // namespace stoker::memory
