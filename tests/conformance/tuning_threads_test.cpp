#include <future>

#include "conformance/suite.hpp"
#include "scratch_folder.hpp"

namespace {

/// Mostly for ThreadSanitizer. Each test starts from an empty store, so that all threads explore.
class TuningThreads : public Conformance {
 protected:
  void SetUp() override {
    if (is_simulated()) GTEST_SKIP() << "Oclgrind is not thread-safe";
    stoker::configure_builds({.cache_dir = store_.path, .use_cache = false});
  }
  void TearDown() override { stoker::configure_builds({}); }

  /// Half of the threads share a queue.
  void on_threads(const std::function<void(const stoker::Queue&)>& work) {
    std::vector<std::future<void>> threads;
    for (const stoker::Queue& its_queue :
         {queue, queue, stoker::Queue(device), stoker::Queue(device)})
      threads.push_back(std::async(std::launch::async, work, its_queue));
    for (auto& thread : threads) thread.get();
  }

 private:
  const ScratchFolder store_;
};

TEST_F(TuningThreads, ExploreTheGroupsOfOneLaunch) {
  static constexpr int kRounds = 100;
  on_threads([](const stoker::Queue& on) {
    const auto values = on.upload(std::vector<int>(1000));
    for (int round = 0; round < kRounds; ++round) {
      // Native work has the same tuner as a kernel, and needs no build for each group.
      on.native("set by threads", {values.size()}, 256,
                [&](const stoker::Group&) { on.fill(values.slice(round, 1), 1); });
      if (round % 10 == 0) on.finish();
    }
    EXPECT_EQ(std::ranges::count(on.download(values), 1), kRounds);
  });
}

TEST_F(TuningThreads, SearchOneProblemAtOnce) {
  on_threads([](const stoker::Queue& on) {
    const auto values = on.upload(counting<int>(64));
    const auto run = [&](const stoker::Candidate& candidate) {
      on.launch(candidate.program->kernel("add"), {values.size()}, stoker::Group{16}, values);
    };
    const stoker::TuningProblem problem{
        .name = "add by threads",
        .space = {{{"STEP", {1, 2}}}},
        .size = values.size(),
        .source = stoker::Source{"kernel void add(global int* v) { v[get_global_id(0)] += STEP; }"},
        .run = run,
        .buffers = {values}};
    EXPECT_EQ(stoker::autotune(on, problem).configuration["STEP"], 1);
    EXPECT_EQ(on.download(values), counting<int>(64));
  });
}

}  // namespace
