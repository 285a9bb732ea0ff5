#include <gtest/gtest.h>

#include <random>

#include "base/numbers.hpp"
#include "expect_error.hpp"
#include "unit/mock_driver.hpp"

namespace stoker::memory {
namespace {

class PoolInPlace : public testing::Test {
 protected:
  PoolInPlace() { memory.can_map = true; }

  [[nodiscard]] std::size_t reserved() { return pool.statistics().reserved_bytes; }

  mock::Memory memory;
  Pool pool{std::make_unique<mock::Upstream>(memory), {.total_bytes = 200 * kMiB}};
  mock::Client client{pool, memory.faults};
};

TEST_F(PoolInPlace, AFreeEndGrowsIntoALargerBlock) {
  Block* first = client.allocate(10 * kMiB);
  const std::uintptr_t address = mock::address(first);
  client.use(*first);
  Pool::free(first);
  EXPECT_EQ(mock::address(client.allocate(30 * kMiB)), address);
  EXPECT_EQ(reserved(), 30 * kMiB);
}

TEST_F(PoolInPlace, FreePagesBetweenLiveBlocksServeALargeRequest) {
  std::vector<Block*> blocks(50);
  for (Block*& block : blocks) block = client.allocate(4 * kMiB);
  for (std::size_t at = 0; at < blocks.size(); at += 2) {
    client.use(*blocks[at]);
    Pool::free(blocks[at]);
  }
  // Their work is still queued, so the pool must wait for it.
  Pool::free(client.allocate(100 * kMiB));
  EXPECT_EQ(pool.trim(), 100 * kMiB);
  EXPECT_EQ(memory.held, 100 * kMiB);
}

TEST_F(PoolInPlace, ARequestThatTheDriverCannotMeetLeavesNothingMapped) {
  memory.capacity = 50 * kMiB;
  EXPECT_TRUE(throws<OutOfMemory>([&] { return client.allocate(60 * kMiB); }, {"no room"}));
  EXPECT_EQ(memory.held + memory.ranges + reserved(), 0);
}

TEST_F(PoolInPlace, AProgramThatRepeatsItselfStopsCallingTheDriver) {
  const auto round = [&] {
    std::mt19937 random(1);
    std::vector<Block*> slots(8);
    for (int step = 0; step < 200; ++step) {
      Block*& slot = slots[random() % slots.size()];
      if (slot != nullptr) Pool::free(slot);
      slot = client.allocate(kMiB + random() % (15 * kMiB));
    }
    for (Block* block : slots) Pool::free(block);
    return pool.statistics().driver_allocations;
  };
  for (int time = 0; time < 5; ++time) round();
  const std::size_t settled = round();
  EXPECT_EQ(round(), settled);
}

TEST_F(PoolInPlace, TheLastOfSeveralOwnersFreesABlock) {
  Block* block = client.allocate(kMiB);
  Pool::add_owner(*block);
  EXPECT_FALSE(Pool::is_exclusive(*block, *client.progress));
  EXPECT_TRUE(Pool::remove_owner(*block));
  EXPECT_TRUE(Pool::is_exclusive(*block, *client.progress));
  EXPECT_FALSE(Pool::remove_owner(*block));
  Pool::free(block);
  EXPECT_EQ(pool.trim(), 2 * kMiB);
}

}  // namespace
}  // namespace stoker::memory
