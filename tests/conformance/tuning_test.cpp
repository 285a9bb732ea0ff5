#include <algorithm>
#include <map>
#include <set>

#include "conformance/suite.hpp"
#include "scratch_folder.hpp"

namespace {

using stoker::Outcome;

class Tuning : public Conformance {
 protected:
  void SetUp() override { stoker::configure_builds({.cache_dir = store.path, .use_cache = false}); }
  void TearDown() override {
    stoker::configure_builds({});
    stoker::set_tuning(stoker::TuningMode::on);
  }

  /// Adds 1 to each value in place, so a run on inputs that were not restored is wrong.
  stoker::TuningProblem problem(stoker::Knob ways) {
    return {.name = "add",
            .space = {{std::move(ways)}},
            .size = values.size(),
            .source = stoker::Source{R"(
              #if WAY == 2
              #error not this way
              #endif
              kernel void add(global int* v) { v[get_global_id(0)] += WAY == 3 ? 2 : 1; })"},
            .run =
                [this](const stoker::Candidate& candidate) {
                  ++runs;
                  const stoker::Group group{candidate.configuration["WAY"] == 4 ? 1 << 20 : 16};
                  queue.launch(candidate.program->kernel("add"), {values.size()}, group, values);
                },
            .buffers = {values}};
  }

  const ScratchFolder store;
  const stoker::Buffer<int> values = queue.upload(counting<int>(64));
  int runs = 0;
};

TEST_F(Tuning, FailuresAreRecordedAndTheBestIsStored) {
  const stoker::TuningProblem add = problem({"WAY", {0, 1, 2, 3, 4}});
  const stoker::Tuned tuned = stoker::autotune(queue, add);
  std::map<std::int64_t, Outcome> outcomes;
  for (const stoker::Trial& trial : tuned.trials)
    outcomes[trial.configuration["WAY"]] = trial.outcome;
  EXPECT_EQ(outcomes, (decltype(outcomes){{0, Outcome::ok},
                                          {1, Outcome::ok},
                                          {2, Outcome::build_failed},
                                          {3, Outcome::wrong},
                                          {4, Outcome::launch_failed}}));
  EXPECT_LE(tuned.seconds, tuned.default_seconds);
  EXPECT_EQ(queue.download(values), counting<int>(64));

  runs = 0;
  const stoker::Tuned stored = stoker::autotune(queue, add);
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(stored.configuration, tuned.configuration);
  add.run(stored);
  EXPECT_EQ(queue.download(values), counting<int>(64, 1));
}

TEST_F(Tuning, AReferenceOverrulesTheDefault) {
  stoker::TuningProblem add = problem({"WAY", {3, 1}});
  add.reference = [&] { queue.upload(counting<int>(64, 1), values); };
  EXPECT_EQ(stoker::autotune(queue, add).configuration["WAY"], 1);
}

TEST_F(Tuning, StructsAreComparedByTheirFields) {
  struct Hit {
    std::int32_t index;
    double distance;
  };
  const auto hits = queue.allocate<Hit>(4);
  queue.fill(hits, Hit{});
  const auto run = [&](const stoker::Candidate& candidate) {
    queue.launch(candidate.program->kernel("find"), {hits.size()}, hits);
  };
  // The distance is written as its bits, for devices that have no doubles.
  const stoker::Source source{R"(
    typedef struct { int index; int padding; ulong distance; } Hit;
    kernel void find(global Hit* hits) {
      Hit hit = {1000000 + (WAY == 2), WAY, 0x3ff0000000000000UL + (WAY == 3 ? 1UL << 50 : WAY)};
      hits[get_global_id(0)] = hit;
    })"};
  const stoker::Tuned tuned = stoker::autotune(queue, {.name = "find",
                                                       .space = {{{"WAY", {0, 1, 2, 3}}}},
                                                       .source = source,
                                                       .run = run,
                                                       .buffers = {hits}});
  ASSERT_EQ(tuned.trials.size(), 4U);
  for (const stoker::Trial& trial : tuned.trials)
    EXPECT_EQ(trial.outcome, trial.configuration["WAY"] < 2 ? Outcome::ok : Outcome::wrong);
}

TEST_F(Tuning, ItIsAnErrorIfNothingWorks) {
  EXPECT_TRUE(throws<stoker::Error>(
      [&] {
        return stoker::autotune(queue, problem({"WAY", {2, 4}}));
      },
      {"no candidate", "not this way"}));
}

TEST_F(Tuning, WithoutExploringTheDefaultIsTaken) {
  stoker::set_tuning(stoker::TuningMode::stored);
  EXPECT_EQ(stoker::autotune(queue, problem({"WAY", {1, 0}})).configuration["WAY"], 1);
  EXPECT_EQ(runs, 0);
}

TEST_F(Tuning, NativeWorkRunsOnceACallAndSettles) {
  if (is_simulated()) GTEST_SKIP() << "Oclgrind's times mean nothing";
  const stoker::Kernel slow = kernel("slow_copy");
  const auto cell = zeros<unsigned>(1);
  std::vector<std::size_t> sizes;
  for (int call = 0; call < 60; ++call, queue.finish()) {
    queue.native("native work", {1 << 22}, 512, [&](const stoker::Group& group) {
      sizes.push_back(group[0]);
      queue.launch(slow, {1}, cell, cell, 500'000U);
    });
  }
  EXPECT_EQ(sizes.size(), 60U);
  EXPECT_LE(std::ranges::max(sizes), 512U);
  EXPECT_GT(std::set(sizes.begin(), sizes.end()).size(), 2U);
  EXPECT_EQ(std::set(sizes.end() - 5, sizes.end()).size(), 1U);
  EXPECT_NE(stoker::export_tuning().find("native work"), std::string::npos);
}

}  // namespace
