#include "compile/scheduler.hpp"

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "scratch_folder.hpp"
#ifdef STOKER_HAS_TBB
#include "stoker/tbb.hpp"
#endif

namespace stoker::compile {
namespace {

/// Its binary is the text that it was given.
struct EchoModule : backend::Module {
  explicit EchoModule(std::string its_text) : text(std::move(its_text)) {}
  std::unique_ptr<backend::Kernel> kernel(const std::string& /*symbol*/,
                                          std::size_t /*parameters*/) override {
    return nullptr;
  }
  std::string binary() override { return text; }
  std::string text;
};

struct RecordingContext : backend::Context {
  std::optional<backend::Slab> allocate(MemoryKind /*kind*/, std::size_t /*bytes*/) override {
    return std::nullopt;
  }
  void release(const backend::Slab& /*slab*/) noexcept override {}
  std::unique_ptr<backend::Queue> create_queue(bool /*timed*/) override { return nullptr; }
  std::shared_ptr<backend::Module> load(std::string_view binary) override {
    return std::make_shared<EchoModule>(std::string(binary));
  }
  std::shared_ptr<backend::Module> compile(const backend::Compilation& compilation) override {
    const std::lock_guard lock(mutex);
    texts.push_back(compilation.text);
    if (compilation.text.find("oops") != std::string::npos) throw BuildError("error: oops");
    if (texts.size() <= silent_failures) throw BuildError("Device cpu failed to build the program");
    return load(compilation.text);
  }

  std::mutex mutex;
  std::vector<std::string> texts;
  std::size_t silent_failures = 0;  ///< of the first builds
};

/// An application's executor, which runs its tasks only when told to.
struct ManualExecutor : Executor {
  void run(std::function<void()> task) override { tasks.push_back(std::move(task)); }
  [[nodiscard]] std::size_t concurrency() const override { return 4; }
  void drain() {
    while (!tasks.empty()) {
      for (const auto& task : std::exchange(tasks, {})) task();
    }
  }
  std::vector<std::function<void()>> tasks;
};

class Builds : public testing::Test {
 protected:
  ~Builds() override {
    manual->drain();
    scheduler.wait_until_idle();
    scheduler.configure({});
  }

  void use(std::shared_ptr<Executor> executor, std::size_t workers = 0, bool batching = true) {
    scheduler.configure({.workers = workers,
                         .executor = std::move(executor),
                         .cache_dir = folder.path,
                         .batching = batching});
  }

  /// Each body makes a source with one kernel, which holds the word `source<INDEX>`.
  std::vector<JobPointer> submit(const std::vector<std::string>& bodies) {
    std::vector<JobPointer> jobs;
    for (const std::string& body : bodies) {
      const Source source{"kernel void k() { int source" + std::to_string(jobs.size()) + "; " +
                          body + " }"};
      jobs.push_back(
          std::make_shared<Job>(compiler, source, BuildOptions{}, compiler.key(source, {})));
    }
    scheduler.submit(jobs, false);
    return jobs;
  }

  static bool holds(const std::string& text, int source) {
    return text.find("source" + std::to_string(source) + ";") != std::string::npos;
  }

  Scheduler& scheduler = Scheduler::instance();
  const ScratchFolder folder;
  const backend::Description description{};
  RecordingContext context;
  Compiler compiler{context, description, "mock", {"/absent"}};
  const std::shared_ptr<ManualExecutor> manual = std::make_shared<ManualExecutor>();
};

TEST_F(Builds, EveryExecutorBuildsEverySourceOnce) {
  std::vector<std::shared_ptr<Executor>> executors{nullptr, manual};
#ifdef STOKER_HAS_TBB
  executors.push_back(std::make_shared<TbbExecutor>());
#endif
  for (const auto& executor : executors) {
    use(executor);
    const auto jobs = submit(std::vector<std::string>(
        40, "int round" + std::to_string(&executor - executors.data()) + ";"));
    manual->drain();
    // No job is waited for, so it is the executor that does the work.
    for (const JobPointer& job : jobs) {
      while (!job->done) std::this_thread::yield();
    }
    scheduler.wait_until_idle();
    for (int source = 0; source < 40; ++source) {
      EXPECT_TRUE(holds(jobs[source]->built.module->binary(), source));
      EXPECT_EQ(std::count_if(context.texts.begin(), context.texts.end(),
                              [&](const auto& text) { return holds(text, source); }),
                1);
    }
    context.texts.clear();
  }
}

TEST_F(Builds, BatchesAreCutForTheWorkersLongestFirst) {
  use(manual);
  submit(std::vector<std::string>(40));
  manual->drain();
  EXPECT_EQ(context.texts.size(), 4U);

  context.texts.clear();
  submit({"1;", "1;", std::string(500, ';'), "1;"});
  manual->drain();
  EXPECT_TRUE(holds(context.texts.at(0), 2) && !holds(context.texts.at(0), 0));
}

TEST_F(Builds, AnAwaitedSourceGoesFirstEvenIfTheExecutorNeverRuns) {
  use(manual, 1, false);
  const auto jobs = submit({std::string(500, ';'), "", ""});
  scheduler.wait(jobs[2]);
  ASSERT_EQ(context.texts.size(), 1U);
  EXPECT_TRUE(holds(context.texts[0], 2));
  EXPECT_FALSE(jobs[0]->done);
}

TEST_F(Builds, ABadSourceFailsAlone) {
  use(manual, 1);
  const auto jobs = submit({"", "", "oops;", "", ""});
  manual->drain();
  for (std::size_t index = 0; index < jobs.size(); ++index)
    EXPECT_EQ(jobs[index]->error != nullptr, index == 2);
}

TEST_F(Builds, ADriverThatFailsWithoutADiagnosticIsAskedAgain) {
  use(manual, 1);
  context.silent_failures = 3;
  const JobPointer job = submit({""})[0];
  manual->drain();
  EXPECT_EQ(context.texts, std::vector(4, context.texts.at(0)));
  EXPECT_FALSE(job->built.kernels.at(0).as_written);

  context.silent_failures = 1000;
  const JobPointer hopeless = submit({"1;"})[0];
  manual->drain();
  EXPECT_NE(hopeless->error, nullptr);
}

TEST_F(Builds, ADiagnosedFailureIsBuiltOnceTranslatedAndOnceAsWritten) {
  use(manual, 1);
  submit({"oops;"});
  manual->drain();
  EXPECT_EQ(context.texts.size(), 2U);
}

TEST_F(Builds, EditingOneOfSixteenRebuildsOne) {
  use(manual, 1);
  std::vector<std::string> bodies(16);
  submit(bodies);
  manual->drain();
  bodies[5] = "int edited;";
  const auto jobs = submit(bodies);
  manual->drain();
  ASSERT_EQ(context.texts.size(), 2U);
  for (int source = 0; source < 16; ++source) {
    EXPECT_EQ(holds(context.texts[1], source), source == 5);
    EXPECT_EQ(jobs[source]->built.from_cache, source != 5);
    EXPECT_EQ(jobs[source]->built.index, source == 5 ? 0 : source);
  }
}

TEST_F(Builds, ManyThreadsSubmitAndWait) {
  use(nullptr, 3);
  std::vector<std::future<void>> threads;
  for (int thread = 0; thread < 6; ++thread) {
    threads.push_back(std::async(std::launch::async, [&, thread] {
      for (const JobPointer& job :
           submit(std::vector<std::string>(10, "int thread" + std::to_string(thread) + ";"))) {
        scheduler.wait(job);
        EXPECT_EQ(job->built.kernels.size(), 1U);
      }
    }));
  }
}

}  // namespace
}  // namespace stoker::compile
