#include "tune/group_tuner.hpp"

#include <cmath>
#include <functional>
#include <set>

#include "own_store.hpp"
#include "property.hpp"

namespace stoker::tune {
namespace {

DeviceInfo some_device(DeviceKind kind) {
  DeviceInfo info;
  info.kind = kind;
  info.compute_units = 100;
  info.sub_group_size = kind == DeviceKind::gpu ? 32 : 1;
  info.max_group_shape = {1024, 1024, 64};
  return info;
}

RC_GTEST_PROP(Groups, ADividingGroupIsLegal,
              (std::uint16_t x, std::uint8_t y, std::uint8_t z, std::uint8_t most)) {
  const Shape items{x + 1U, y + 1U, z + 1U};
  const DeviceInfo gpu = some_device(DeviceKind::gpu);
  const Shape group = Groups(items, most + 1U, gpu).dividing();
  RC_ASSERT(group[0] * group[1] * group[2] <= most + 1U);
  RC_ASSERT(group[2] <= 64U);
  RC_ASSERT(items[0] % group[0] + items[1] % group[1] + items[2] % group[2] == 0U);
}

RC_GTEST_PROP(GroupSearch, TriesLegalGroupsAndEndsWithinFortyLaunches,
              (std::uint16_t x, std::uint8_t y, std::uint8_t z, bool cpu)) {
  const DeviceInfo device = some_device(cpu ? DeviceKind::cpu : DeviceKind::gpu);
  const std::size_t most = *rc::gen::resize(100, rc::gen::inRange(1, 1025));
  GroupSearch search(Groups({x + 1U, y + 1U, z + 1U}, most, device), cpu);
  double least = HUGE_VAL;
  while (const auto group = search.next()) {
    RC_ASSERT(count(*group) >= 1);
    RC_ASSERT(count(*group) <= static_cast<double>(most));
    RC_ASSERT(group->at(2) <= 64U);
    RC_ASSERT(search.launches() < 40U);
    const double seconds = *rc::gen::resize(100, rc::gen::inRange(100, 200));
    search.tell(*group, seconds);
    least = std::min(least, seconds);
  }
  RC_ASSERT(search.best_seconds() <= 1.0101 * least);
}

struct TimedEvent : backend::Event {
  TimedEvent(std::int64_t its_time, const bool& its_done) : time(its_time), finished(its_done) {}
  bool done() override { return finished; }
  void wait() override { ADD_FAILURE() << "the tuner waited"; }
  backend::Interval since(Event& /*origin*/) override { return {-time, 0}; }
  std::int64_t time;
  const bool& finished;
};

/// Each tuner stands for another process. The kernel is fastest in groups of 8 by 64.
class Tuner : public OwnStore {
 protected:
  [[nodiscard]] GroupTuner process() const {
    return {gpu, 1024, key_for(gpu, "group", "kernel", "its source")};
  }

  /// Gives the number of launches that were timed.
  int launch(GroupTuner& tuner, int times) {
    int timed = 0;
    while (times-- > 0) {
      const auto [group, wants_timing] = tuner.choose(items, true);
      if (!wants_timing) continue;
      const double astray = std::abs(std::log2(group[0]) - 3) + std::abs(std::log2(group[1]) - 6);
      tuner.observe(items, group,
                    {std::make_shared<TimedEvent>(std::llround(1e6 * (4 + astray)), finished)});
      ++timed;
    }
    return timed;
  }

  static constexpr Shape kGuess{32, 8, 1};
  static constexpr Shape kBest{8, 64, 1};
  DeviceInfo gpu = some_device(DeviceKind::gpu);
  Shape items{4096, 4096, 1};
  bool finished = true;
};

TEST_F(Tuner, SettlesOnTheFastestGroupWithoutWaiting) {
  GroupTuner tuner = process();
  finished = false;
  EXPECT_LT(launch(tuner, 100), 10);
  EXPECT_EQ(tuner.choose(items, true).group, kGuess);
  finished = true;
  launch(tuner, 30);
  EXPECT_EQ(launch(tuner, 10), 0);
  EXPECT_EQ(tuner.choose(items, true).group, kBest);
}

TEST_F(Tuner, TheNextProcessStartsAtTheBestForThatSizeAndDriver) {
  GroupTuner first = process();
  launch(first, 40);
  const auto choice = process().choose({3000, 4000, 1}, true);
  EXPECT_EQ(choice.group, kBest);
  EXPECT_FALSE(choice.wants_timing);
  EXPECT_EQ(process().choose({2048, 4096, 1}, true).group, kGuess);
  gpu.driver = "newer";
  EXPECT_EQ(process().choose(items, true).group, kGuess);
}

TEST_F(Tuner, ShortRunsAddUp) {
  for (int run = 0; run < 8; ++run) {
    GroupTuner tuner = process();
    launch(tuner, 6);
  }
  EXPECT_TRUE(stored_records().at(0).finished);
  EXPECT_EQ(process().choose(items, true).group, kBest);
}

TEST_F(Tuner, AGroupIsNeverJudgedByACpuDriversCompilationAlone) {
  constexpr std::int64_t kRun = 1'000'000;
  constexpr std::int64_t kCompilation = 500 * kRun;
  gpu = some_device(DeviceKind::cpu);
  // The first process ends just after its first launch in the third group, which is the fastest.
  const Shape fastest = Groups(items, 1024, gpu).starts().at(2);
  for (const int launches : {6, 40}) {
    GroupTuner tuner = process();
    std::set<Shape> compiled;
    for (int count = 0; count < launches; ++count) {
      const auto [group, wants_timing] = tuner.choose(items, true);
      const std::int64_t time =
          (group == fastest ? kRun : 2 * kRun) + (compiled.insert(group).second ? kCompilation : 0);
      if (wants_timing) tuner.observe(items, group, {std::make_shared<TimedEvent>(time, finished)});
    }
  }
  EXPECT_EQ(process().choose(items, true).group, fastest);
}

TEST_F(Tuner, ExploringCanBeTurnedOff) {
  GroupTuner first = process();
  set_tuning(TuningMode::stored);
  EXPECT_EQ(launch(first, 40), 0);
  set_tuning(TuningMode::on);
  launch(first, 40);
  set_tuning(TuningMode::stored);
  EXPECT_EQ(process().choose(items, true).group, kBest);
  set_tuning(TuningMode::off);
  EXPECT_EQ(process().choose(items, true).group, kGuess);
}

TEST_F(Tuner, AStoredGroupThatIsNotAllowedIsIgnored) {
  GroupTuner first = process();
  launch(first, 40);
  Record record = stored_records().at(0);
  record.best.values["x"] = "4096";
  record.trials.clear();
  save(record);
  EXPECT_EQ(process().choose(items, true).group, kGuess);
}

}  // namespace
}  // namespace stoker::tune
