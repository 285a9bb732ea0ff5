#include <array>
#include <future>
#include <random>

#include "conformance/suite.hpp"

namespace {

using stoker::Group;
using stoker::InvalidArgument;
using stoker::Local;
using stoker::Range;

class Launch : public Conformance {
 protected:
  void expect_each_item_once(const Range& range, const std::optional<Group>& group = std::nullopt) {
    const std::size_t items = range[0] * range[1] * range[2];
    const auto cells = zeros<unsigned>(items + 2048);
    const auto sizes = zeros<std::size_t>(4);
    group ? queue.launch(kernel("visit"), range, *group, cells, sizes)
          : queue.launch(kernel("visit"), range, cells, sizes);
    std::vector<unsigned> expected(items, 1);
    expected.resize(cells.size());
    EXPECT_TRUE(queue.download(cells) == expected)
        << range[0] << "x" << range[1] << "x" << range[2];
    EXPECT_EQ(queue.download(sizes),
              (std::vector{range[0], range[1], range[2], range.dimensions()}));
  }
};

TEST_F(Launch, RunsExactlyTheItemsAskedFor) {
  for (const Range& range :
       {Range{1}, Range{10007}, Range{31, 17}, Range{1, 257}, Range{7, 11, 13}})
    expect_each_item_once(range);
  expect_each_item_once({1009}, Group{64});
  expect_each_item_once({5, 7, 3}, Group{4, 2, 2});
}

TEST_F(Launch, RandomRangesRunEachItemOnce) {
  std::mt19937 random(7);
  for (int round = 0; round < 12; ++round)
    expect_each_item_once({1 + random() % 40, 1 + random() % 9, 1 + random() % 9}, Group{8, 2, 2});
}

TEST_F(Launch, IdsCountFromTheOffset) {
  constexpr std::size_t kFar = std::size_t{1} << 40U;
  // More rows than one piece of a launch holds.
  const std::size_t rows = is_simulated() ? 5 : 70001;
  const auto cells = zeros<std::size_t>(rows * 3 * 6);
  queue.launch(kernel("visit_from_offset"), Range{3, rows}.starting_at({kFar, 9}), Group{2, 1},
               cells);
  std::vector<std::size_t> expected;
  for (std::size_t item = 0; item < 3 * rows; ++item)
    expected.insert(expected.end(), {kFar + item % 3, kFar, 9 + item / 3, 9, 0, 0});
  EXPECT_TRUE(queue.download(cells) == expected);
  EXPECT_TRUE(throws<InvalidArgument>([] { return Range{3, 3}.starting_at({1}); }, {"dimensions"}));
}

TEST_F(Launch, ZeroItemsRunNothing) {
  const auto cells = zeros<unsigned>(4);
  for (const Range& range : {Range{0}, Range{4, 0}, Range{0, 2, 2}})
    queue.launch(kernel("visit"), range, cells, zeros<std::size_t>(4));
  EXPECT_EQ(queue.download(cells), std::vector<unsigned>(4));
}

TEST_F(Launch, RangesPastTheGridLimits) {
  if (is_simulated()) GTEST_SKIP() << "too many items for a simulator";
  expect_each_item_once({2, 140001}, Group{2, 2});
  expect_each_item_once({1, 2, 70001}, Group{1, 1, 1});
  const auto cells = zeros<unsigned>(std::size_t{2} * 140000);
  queue.launch(kernel("visit_by_group"), {2, 140000}, Group{2, 2}, cells);
  EXPECT_TRUE(queue.download(cells) == std::vector<unsigned>(cells.size(), 1));
}

TEST_F(Launch, MoreThanTwoToThe32Items) {
  if (is_simulated()) GTEST_SKIP() << "too many items for a simulator";
  constexpr std::size_t kItems = (std::size_t{1} << 32U) + (1U << 24U) + 7;
  const auto seen = zeros<std::size_t>(260);
  queue.launch(kernel("sample"), {kItems}, seen);
  std::vector<std::size_t> expected{kItems};
  for (std::size_t id = 0; id < kItems; id += 1U << 24U) expected.push_back(id + 1);
  expected.push_back(0);
  EXPECT_EQ(queue.download(seen), expected);
}

TEST_F(Launch, TuningNeverChangesOrRepeatsALaunch) {
  const std::size_t items = is_simulated() ? 101 : 300007;
  const auto cells = zeros<unsigned>(items + 1);
  const auto sizes = zeros<std::size_t>(4);
  for (int launch = 0; launch < 40; ++launch) queue.launch(kernel("visit"), {items}, cells, sizes);
  std::vector<unsigned> expected(items, 40);
  expected.push_back(0);
  EXPECT_TRUE(queue.download(cells) == expected);
}

TEST_F(Launch, LocalArguments) {
  const auto values = queue.upload(counting<int>(12));
  queue.launch(kernel("reverse_in_groups"), {12}, Group{3}, values, Local{3 * sizeof(int)},
               Local{3 * 16});
  EXPECT_EQ(queue.download(values),
            (std::vector{1002, 1001, 1000, 1005, 1004, 1003, 1008, 1007, 1006, 1011, 1010, 1009}));
}

TEST_F(Launch, AllOfLocalMemoryCanBeUsed) {
  const auto values = queue.upload(counting<int>(2));
  const std::size_t most = device.info().local_memory_bytes;
  queue.launch(kernel("reverse_in_groups"), {2}, Group{2}, values, Local{most - 1024}, Local{32});
  EXPECT_EQ(queue.download(values), (std::vector{1001, 1000}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] {
        queue.launch(kernel("reverse_in_groups"), {2}, Group{2}, values, Local{most}, Local{32});
      },
      {"local memory"}));
}

TEST_F(Launch, LocalVariablesAndTheRequiredGroup) {
  const auto values = queue.upload(counting<int>(32));
  queue.launch(kernel("rotate_in_groups"), {32}, values);
  std::vector<int> expected;
  for (int i = 0; i < 32; ++i) expected.push_back(100 + i / 16 * 16 + (i + 1) % 16);
  EXPECT_EQ(queue.download(values), expected);
}

TEST_F(Launch, CopiesByAGroup) {
  const auto out = zeros<int>(8);
  queue.launch(kernel("copy_by_group"), {16}, queue.upload(counting<int>(16)), out);
  EXPECT_EQ(queue.download(out), (std::vector{0, 2, 4, 6, 8, 10, 12, 14}));
}

TEST_F(Launch, AKernelThatDependsOnItsGroupsKeepsThem) {
  const auto cells = zeros<unsigned>(128);
  const stoker::Kernel by_group = kernel("visit_by_group");
  EXPECT_TRUE(by_group.depends_on_groups());
  EXPECT_FALSE(kernel("visit").depends_on_groups());
  EXPECT_TRUE(throws<InvalidArgument>([&] { queue.launch(by_group, {128}, cells); },
                                      {"visit_by_group", "give a group size"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { queue.launch(by_group, {100}, Group{64}, cells); },
                                      {"64 does not divide the range 100"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { queue.launch(kernel("rotate_in_groups"), {32}, Group{32}, cells); },
      {"requires the group 16x1x1"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { queue.launch(kernel("rotate_in_groups"), {24}, cells); }, {"does not divide"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { queue.launch(by_group, {128}, Group{0}, cells); },
                                      {"not possible"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { queue.launch(by_group, {1 << 20}, Group{1 << 20}, cells); }, {"not possible"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { queue.launch(by_group, {-1}, Group{1}, cells); },
                                      {"negative"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] {
        queue.launch(by_group, {SIZE_MAX, SIZE_MAX}, Group{1}, cells);
      },
      {"2^48"}));
}

struct Record {
  char tag;
  alignas(8) std::array<float, 2> pair;
  long big;
};

TEST_F(Launch, ValuesOfEveryKind) {
  const auto out = zeros<float>(10);
  const auto launch = [&](const auto& record) {
    queue.launch(kernel("take_values"), {1}, out, std::int8_t{-1}, std::uint16_t{2}, 3U, -4L, 0.5F,
                 device.info().has_double ? stoker::Argument(6.5) : stoker::Argument(6.5F),
                 std::array{0, 0, 0, 7}, record);
  };
  launch(Record{8, {0, 9}, 10});
  EXPECT_EQ(queue.download(out), (std::vector<float>{-1, 2, 3, -4, 0.5, 6.5, 7, 8, 9, 10}));
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { launch(std::array<long, 2>{}); }, {"argument 9", "24 bytes"}));
}

TEST_F(Launch, WrongArgumentsThrowBeforeTheDriver) {
  const auto data = zeros<unsigned>(4);
  const auto launch = [&, copy = kernel("slow_copy")](const auto&... arguments) {
    return [&, copy] { queue.launch(copy, {4}, arguments...); };
  };
  EXPECT_TRUE(throws<InvalidArgument>(
      launch(data), {"expected 3 arguments, but got 1",
                     "slow_copy(global const uint* in, global uint* out, uint rounds)"}));
  EXPECT_TRUE(throws<InvalidArgument>(launch(data, 1, 1),
                                      {"argument 2 is a 4-byte integer", "global uint* out"}));
  EXPECT_TRUE(throws<InvalidArgument>(launch(data, data, data), {"argument 3 is a buffer"}));
  EXPECT_TRUE(throws<InvalidArgument>(launch(data, data, 1L), {"8-byte integer"}));
  EXPECT_TRUE(throws<InvalidArgument>(launch(data, data, 1.0F), {"floating-point"}));
  EXPECT_TRUE(throws<InvalidArgument>(launch(data, Local{4}, 1), {"local memory"}));
}

TEST_F(Launch, SlicesAndConstantMemory) {
  const auto out = zeros<int>(6);
  const auto table = queue.upload(counting<int>(100, 500));
  const auto in = queue.upload(std::vector{9, 0, 2, 1});
  queue.launch(kernel("look_up"), {3}, out.slice(1, 3), table.slice(7, 3), table.slice(1, 1),
               in.slice(1, 3));
  queue.launch(kernel("look_up"), {1}, out.slice(5, 1), table, table, in);
  EXPECT_EQ(queue.download(out), (std::vector{0, 1008, 1010, 1009, 0, 1009}));
}

TEST_F(Launch, ASliceMustBeAlignedForItsParameter) {
  const auto values = queue.upload(counting<float>(12));
  queue.launch(kernel("double_vectors"), {1}, values.slice(4, 4));
  EXPECT_EQ(queue.download(values), (std::vector<float>{0, 1, 2, 3, 8, 10, 12, 14, 8, 9, 10, 11}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { queue.launch(kernel("double_vectors"), {1}, values.slice(1, 4)); },
      {"multiple of 16 bytes"}));
}

TEST_F(Launch, AnEmptyBufferIsANullPointer) {
  const auto answers = zeros<int>(2);
  queue.launch(kernel("is_null"), {1}, answers.slice(0, 1), queue.allocate<int>(0));
  queue.launch(kernel("is_null"), {1}, answers.slice(1, 1), answers);
  EXPECT_EQ(queue.download(answers), (std::vector{1, 0}));
}

TEST_F(Launch, ThreadsShareAKernelAndAQueue) {
  if (is_simulated()) GTEST_SKIP() << "Oclgrind is not thread-safe";
  const stoker::Kernel visit = kernel("visit");
  std::vector<std::future<bool>> threads;
  for (std::size_t thread = 0; thread < 4; ++thread) {
    threads.push_back(std::async(std::launch::async, [&, thread] {
      const stoker::Queue mine = thread < 2 ? queue : stoker::Queue(device);
      const auto cells = mine.upload(std::vector<unsigned>(100 + thread));
      for (int launch = 0; launch < 200; ++launch)
        mine.launch(visit, {cells.size()}, cells, mine.allocate<std::size_t>(4));
      return mine.download(cells) == std::vector<unsigned>(cells.size(), 200);
    }));
  }
  for (auto& thread : threads) EXPECT_TRUE(thread.get());
}

}  // namespace
