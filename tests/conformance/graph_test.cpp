#include <future>
#include <random>

#include "suite.hpp"

namespace {

using stoker::InvalidArgument;

class Graphs : public Conformance {
 protected:
  using Values = std::vector<std::uint32_t>;
  using Buffer = stoker::Buffer<std::uint32_t>;
  using View = stoker::View<std::uint32_t>;

  /// Three launches, which is enough for a driver's graph. Each element becomes itself plus 3 *
  /// plus.
  void add_thrice(const View& values, const stoker::Argument& plus) const {
    for (int time = 0; time < 3; ++time) queue.launch(step, {values.size()}, values, 1U, plus);
  }
  [[nodiscard]] std::size_t live_bytes() const { return device.pool().statistics().live_bytes; }

  const stoker::Program kernels = program("graphs.cl");
  const stoker::Kernel step = kernels.kernel("step_once");
  const stoker::Kernel add_into = kernels.kernel("add_into");
};

TEST_F(Graphs, ACaptureRunsNothingAndEachReplayRunsAll) {
  const auto values = zeros<std::uint32_t>(5);
  const stoker::Graph graph = queue.capture([&] {
    EXPECT_TRUE(queue.is_capturing());
    add_thrice(values, 1U);
  });
  EXPECT_FALSE(queue.is_capturing());
  EXPECT_EQ(queue.download(values), Values(5, 0));
  for (int time = 0; time < 100; ++time) queue.replay(graph);
  queue.replay(queue.capture([] {}));
  EXPECT_EQ(queue.download(values), Values(5, 300));
}

/// Launches, copies, fills, uploads and temporaries, with numbers and buffers that change.
TEST_F(Graphs, RandomProgramsGiveWhatTheirDirectCallsGive) {
  constexpr std::size_t kCount = 37;
  const stoker::Kernel add_constant = kernels.kernel("add_constant");
  for (unsigned seed = 0; seed < (is_simulated() ? 3 : 25); ++seed) {
    const stoker::Variable plus(0U);
    const auto work = [&](const std::array<View, 3>& all) {
      std::mt19937 random(seed);
      for (int command = 0; command < 25; ++command) {
        const std::size_t first = random() % 3;
        const View& one = all.at(first);
        const View& other = all.at((first + 1 + random() % 2) % 3);
        const auto number = static_cast<std::uint32_t>(random());
        const auto kind = random() % 12;
        if (kind < 3) queue.launch(step, {kCount}, one, number | 1U, number);
        if (kind == 3 || kind == 4) queue.launch(add_into, {kCount}, one, other);
        if (kind == 5) queue.launch(step, {kCount - 2}, one.slice(2, kCount - 2), 3U, plus);
        if (kind == 6) queue.copy(one.slice(1, 9), other.slice(7, 9));
        if (kind == 7) queue.fill(one.slice(number % 30, 3), number);
        if (kind == 8) queue.upload(Values{number, 5}, one.slice(4, 2));
        if (kind == 9) queue.launch(add_constant, {kCount}, one, other);
        if (kind < 10) continue;
        const Buffer temporary = queue.allocate<std::uint32_t>(kCount + number % 9);
        queue.fill(temporary, number);
        queue.launch(add_into, {kCount}, one, temporary);
        queue.launch(add_into, {kCount}, temporary, other);
      }
      for (const View& each : all) add_thrice(each, 1U);
    };
    std::array<Buffer, 4> direct;
    std::array<Buffer, 4> replayed;
    for (std::uint32_t at = 0; at < 4; ++at) {
      direct.at(at) = queue.upload(counting(kCount, 100 * at));
      replayed.at(at) = queue.upload(counting(kCount, 100 * at));
    }
    const stoker::Graph graph = queue.capture([&] {
      work({replayed[0], replayed[1], replayed[2]});
    });
    for (unsigned round = 0; round < 9; ++round) {
      if (round > 2) plus.set(round / 2);
      if (round == 5 || round == 6) {
        work({direct[1], direct[0], direct[3]});
        queue.replay(
            graph,
            {{replayed[0], replayed[1]}, {replayed[1], replayed[0]}, {replayed[2], replayed[3]}});
      } else {
        work({direct[0], direct[1], direct[2]});
        queue.replay(graph);
      }
    }
    for (std::size_t at = 0; at < 4; ++at)
      ASSERT_EQ(queue.download(replayed.at(at)), queue.download(direct.at(at))) << "seed " << seed;
  }
}

TEST_F(Graphs, ALaunchWhoseGroupIsTunedRunsOnceInEachReplay) {
  const std::size_t count = is_simulated() ? 2000 : 300'001;
  const auto values = zeros<std::uint32_t>(count);
  const stoker::Graph graph = queue.capture([&] { add_thrice(values, 2U); });
  for (int time = 0; time < 70; ++time) queue.replay(graph);
  EXPECT_EQ(queue.download(values), Values(count, 420));
}

TEST_F(Graphs, AGraphKeepsItsBuffersAndReusesItsTemporaries) {
  constexpr std::size_t kCount = 1000;
  const auto sums = zeros<std::uint32_t>(kCount);
  const std::size_t before = live_bytes();
  {
    Buffer input = queue.upload(Values(kCount, 2));
    const std::size_t each = live_bytes() - before;
    const stoker::Graph graph = queue.capture([&] {
      for (int time = 0; time < 10; ++time) {
        const Buffer temporary = queue.allocate<std::uint32_t>(kCount);
        queue.copy(input, temporary);
        queue.launch(add_into, {kCount}, temporary, sums);
      }
    });
    input = {};
    EXPECT_EQ(live_bytes() - before, 2 * each);
    const std::array others{queue.upload(Values(kCount, 7)), queue.upload(Values(kCount, 7))};
    queue.replay(graph);
    for (const Buffer& other : others) EXPECT_EQ(queue.download(other), Values(kCount, 7));
    for (int time = 0; time < 20; ++time) queue.replay(graph);
  }
  // The graph has gone while its replays may still run.
  EXPECT_EQ(live_bytes(), before);
  for (int time = 0; time < 2; ++time) queue.fill(queue.allocate<std::uint32_t>(kCount), 1000);
  EXPECT_EQ(queue.download(sums), Values(kCount, 21 * 20));
}

TEST_F(Graphs, PinnedMemoryIsReadAndWrittenInEachReplay) {
  const auto input = queue.allocate_host<std::uint32_t>(1);
  const auto output = queue.allocate_host<std::uint32_t>(1);
  const stoker::Graph graph = queue.capture([&] {
    const Buffer value = queue.allocate<std::uint32_t>(1);
    queue.copy(input, value);
    add_thrice(value, 1U);
    queue.copy(value, output);
  });
  for (const std::uint32_t value : {4, 9, 1}) {
    input[0] = value;
    queue.replay(graph);
    queue.finish();
    EXPECT_EQ(output[0], value + 3);
  }
}

TEST_F(Graphs, AWaitInsideACaptureIsRefusedAndLeavesTheQueueUsable) {
  const auto values = zeros<std::uint32_t>(1);
  const stoker::Queue other(device);
  const stoker::Event event = other.record();
  const std::size_t before = live_bytes();
  const std::vector<std::function<void()>> mistakes{
      [&] { queue.finish(); },
      [&] { static_cast<void>(queue.download(values)); },
      [&] { static_cast<void>(other.download(values)); },
      [&] { static_cast<void>(queue.record()); },
      [&] { queue.wait(event); },
      [&] { other.fill(values, 1); },
      [&] { queue.native("native", [] {}); },
      [&] { static_cast<void>(queue.capture([] {})); }};
  for (const auto& mistake : mistakes) {
    const auto work = [&] {
      add_thrice(queue.allocate<std::uint32_t>(4), 1U);
      add_thrice(values, 1U);
      mistake();
    };
    EXPECT_TRUE(throws<InvalidArgument>([&] { return queue.capture(work); }, {"inside a capture"}));
  }
  EXPECT_THROW(static_cast<void>(queue.capture([] { throw std::range_error("mine"); })),
               std::range_error);
  EXPECT_EQ(live_bytes(), before);
  add_thrice(values, 2U);
  EXPECT_EQ(queue.download(values), Values{6});
}

TEST_F(Graphs, AReplacementThatCouldChangeAResultIsRefused) {
  const auto from = queue.upload(Values(16, 1));
  const auto to = zeros<std::uint32_t>(16);
  const auto spare = zeros<std::uint32_t>(64);
  const stoker::Graph graph = queue.capture([&] {
    queue.launch(add_into, {16}, from, to);
    queue.launch(kernels.kernel("touch_vectors"), {4}, to);
    add_thrice(to, 0U);
  });
  const auto is_refused = [&](const std::vector<stoker::Replacement>& given, const char* cause) {
    return throws<InvalidArgument>([&] { queue.replay(graph, given); }, {cause});
  };
  queue.replay(graph);
  EXPECT_TRUE(is_refused({{to, spare}}, "256 bytes"));
  EXPECT_TRUE(is_refused({{to, from}}, "overlaps another"));
  EXPECT_TRUE(is_refused({{to.slice(0, 8), spare.slice(0, 8)}}, "only part"));
  EXPECT_TRUE(is_refused({{spare.slice(0, 16), spare.slice(16, 16)}}, "does not use"));
  EXPECT_TRUE(is_refused({{to, spare.slice(0, 16)}, {to, spare.slice(16, 16)}}, "same buffer"));
  EXPECT_TRUE(is_refused({{to, spare.slice(1, 16)}}, "multiple of 16 bytes"));
  EXPECT_TRUE(throws<InvalidArgument>([] { stoker::Variable(1.0F).set(1.0); }, {"float64"}));
  queue.replay(graph);
  EXPECT_EQ(queue.download(to), Values(16, 4));
  EXPECT_EQ(queue.download(spare), Values(64, 0));
}

TEST_F(Graphs, AGraphIsReplayedInACaptureAndOnOtherQueuesAndThreads) {
  const auto values = zeros<std::uint32_t>(3);
  const auto direct = zeros<std::uint32_t>(3);
  const stoker::Variable plus(1U);
  const stoker::Graph inner = queue.capture([&] { add_thrice(values, plus); });
  const stoker::Graph outer = queue.capture([&] {
    queue.replay(inner);
    std::async(std::launch::async, [&] { add_thrice(direct, 5U); }).get();
    queue.replay(inner);
  });
  EXPECT_EQ(queue.download(direct), Values(3, 15));
  plus.set(2U);
  std::array<std::future<void>, 3> threads;
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      const stoker::Queue own(device);
      for (int time = 0; time < 10; ++time) own.replay(outer);
    });
  }
  for (auto& thread : threads) thread.get();
  queue.replay(outer);
  EXPECT_EQ(queue.download(values), Values(3, 31 * 12));
}

TEST_F(Graphs, AnAlgorithmsFaultIsReportedForTheReplayThatMeetsIt) {
  if (is_rusticl()) GTEST_SKIP() << "the algorithms refuse this driver";
  const auto source = queue.upload(Values{5, 6});
  const auto indices = queue.upload(std::vector<int>{1, 0, 1});
  const auto out = zeros<std::uint32_t>(3);
  const stoker::Graph graph = queue.capture([&] {
    stoker::gather(queue, source, indices, out);
    add_thrice(out, 1U);
  });
  for (int round = 0; round < 2; ++round) {
    queue.fill(indices, 1);
    queue.replay(graph);
    EXPECT_EQ(queue.download(out), Values(3, 9));
    queue.fill(indices, 2);
    queue.replay(graph);
    EXPECT_TRUE(throws<InvalidArgument>([&] { queue.finish(); }, {"gather"}));
  }
}

}  // namespace
