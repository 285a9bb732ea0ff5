#include <atomic>
#include <latch>
#include <thread>

#include "conformance/suite.hpp"

namespace {

using namespace std::chrono_literals;
using Batcher = stoker::Batcher<int, int>;

class Batching : public Conformance {
 protected:
  void SetUp() override {
    if (is_simulated()) GTEST_SKIP() << "Oclgrind is not thread-safe";
  }

  /// Answers each request with itself, once `before` has seen the batch's size.
  Batcher echo(const stoker::BatcherOptions& options,
               const std::function<void(const stoker::Queue&, std::size_t)>& before) {
    return {device, options,
            [before](const stoker::Queue& its_queue, auto in, auto out, std::size_t count) {
              before(its_queue, count);
              its_queue.copy(in.slice(0, count), out.slice(0, count));
            }};
  }

  /// An echo whose first batch, of the request 0, is held until `release`.
  Batcher& held(const stoker::BatcherOptions& options, std::size_t failing_size = 0) {
    held_.emplace(echo(options, [this, failing_size](const stoker::Queue&, std::size_t count) {
      sizes.push_back(count);
      if (sizes.size() == 1) {
        entered_.count_down();
        released_.wait();
      }
      if (count == failing_size) throw std::domain_error("this batch");
    }));
    first_ = std::async(std::launch::async, [&] { return held_->submit(std::array{0}).get(); });
    entered_.wait();
    return *held_;
  }
  void release() {
    released_.count_down();
    EXPECT_EQ(first_.get(), std::vector{0});
  }

  static std::vector<Batcher::Answer> ask(const Batcher& batcher, int count) {
    std::vector<Batcher::Answer> answers;
    for (const int number : counting<int>(count))
      answers.push_back(batcher.submit(std::array{number}));
    return answers;
  }

  std::vector<std::size_t> sizes;

 private:
  std::latch entered_{1};
  std::latch released_{1};
  std::optional<Batcher> held_;
  std::future<std::vector<int>> first_;
};

TEST_F(Batching, EveryThreadGetsItsOwnAnswers) {
  const stoker::Kernel sum = device.kernel(
      "kernel void sum(global const int2* in, global long* out) {"
      "  out[get_global_id(0)] = 1000L * in[get_global_id(0)].x + in[get_global_id(0)].y; }",
      "sum");
  const stoker::Batcher<int, std::int64_t> batcher(
      device, {.input_size = 2, .max_batch = 16, .max_delay = 50us},
      [&](const stoker::Queue& its_queue, auto in, auto out, std::size_t count) {
        its_queue.launch(sum, {count}, in, out);
      });
  std::vector<std::jthread> clients;
  for (int client = 0; client < 6; ++client) {
    clients.emplace_back([&, client] {
      std::vector<std::future<std::vector<std::int64_t>>> answers;
      for (const int at : counting<int>(500))
        answers.push_back(batcher.submit(std::array{client, at}));
      for (int at = 0; at < 500; ++at) EXPECT_EQ(answers[at].get().at(0), 1000 * client + at);
    });
  }
  clients.clear();
  EXPECT_EQ(batcher.statistics().requests, 3000U);
  EXPECT_LT(batcher.statistics().batches, 1500U);
  EXPECT_TRUE(throws<stoker::InvalidArgument>([&] { return batcher.submit(std::array{1}); },
                                              {"8 bytes, not 4"}));
}

TEST_F(Batching, FullBatchesLeaveAndThenTheRestAsOneWhenTheDeviceIsIdle) {
  auto answers = ask(held({.max_batch = 4, .max_delay = 1h}), 11);
  release();
  for (int at = 0; at < 11; ++at) EXPECT_EQ(answers[at].get().at(0), at);
  EXPECT_EQ(sizes, (std::vector<std::size_t>{1, 4, 4, 3}));
}

TEST_F(Batching, AnErrorReachesOnlyItsBatch) {
  auto answers = ask(held({.max_batch = 4}, 4), 6);
  release();
  for (int at = 0; at < 4; ++at) EXPECT_THROW(answers[at].get(), std::domain_error);
  for (int at = 4; at < 6; ++at) EXPECT_EQ(answers[at].get().at(0), at);
}

TEST_F(Batching, AFullQueuePushesBackAndClosingAnswersAll) {
  const Batcher& batcher = held({.max_batch = 2, .max_batches = 3});
  auto answers = ask(batcher, 4);
  EXPECT_FALSE(batcher.try_submit(std::array{4}));
  auto blocked = std::async(std::launch::async, [&] { return batcher.submit(std::array{4}); });
  EXPECT_EQ(blocked.wait_for(20ms), std::future_status::timeout);
  release();
  answers.push_back(blocked.get());
  batcher.close();
  for (int at = 0; at < 5; ++at) {
    ASSERT_EQ(answers[at].wait_for(0s), std::future_status::ready);
    EXPECT_EQ(answers[at].get().at(0), at);
  }
  EXPECT_TRUE(throws<stoker::InvalidArgument>([&] { return ask(batcher, 1); }, {"closed"}));
}

TEST_F(Batching, WorkMaySubmitToItsFullBatcherAndCloseIt) {
  for (const std::size_t max_batches : {1, 3}) {
    std::vector<Batcher::Answer> answers;
    const Batcher batcher =
        echo({.max_batch = 2, .max_batches = max_batches}, [&](const stoker::Queue&, std::size_t) {
          if (!answers.empty()) return;
          answers = ask(batcher, 25);
          EXPECT_FALSE(batcher.try_submit(std::array{0}));
          EXPECT_TRUE(throws<stoker::InvalidArgument>([&] { answers[0].wait(); }, {"callback"}));
          batcher.close();
        });
    EXPECT_EQ(batcher.submit(std::array{-1}).get().at(0), -1);
    for (int at = 0; at < 25; ++at) EXPECT_EQ(answers.at(at).get().at(0), at);
    EXPECT_TRUE(throws<stoker::InvalidArgument>([&] { return ask(batcher, 1); }, {"closed"}));
  }
}

TEST_F(Batching, WorkMayDropItsBatcher) {
  std::optional<Batcher> batcher;
  std::promise<void> gone;
  std::shared_ptr<void> token(nullptr, [&](void*) { gone.set_value(); });
  batcher = echo({}, [&, token = std::move(token)](const auto&, auto) { batcher.reset(); });
  EXPECT_EQ(batcher->submit(std::array{7}).get().at(0), 7);
  gone.get_future().wait();
}

TEST_F(Batching, TwoBatchersWhoseWorkWaitsForEachOtherDoNotHang) {
  std::array<std::optional<Batcher>, 2> batchers;
  std::array<std::once_flag, 2> first_batch;
  std::latch both_in_work(2);
  std::atomic<int> refused = 0;
  for (const int own : {0, 1}) {
    batchers.at(own) = echo({.max_batch = 2, .max_batches = 2}, [&, own](const auto&, auto) {
      std::call_once(first_batch.at(own), [&] {
        both_in_work.arrive_and_wait();
        try {
          EXPECT_EQ(ask(*batchers.at(1 - own), 9).back().get().at(0), 8);
        } catch (const stoker::InvalidArgument&) {
          ++refused;
        }
      });
    });
  }
  auto other = std::async(std::launch::async, [&] { return ask(*batchers[0], 1)[0].get(); });
  EXPECT_EQ(ask(*batchers[1], 1)[0].get(), std::vector{0});
  EXPECT_EQ(other.get(), std::vector{0});
  EXPECT_EQ(refused, 1);
  for (auto& batcher : batchers) batcher.reset();
}

TEST_F(Batching, WorkMayWaitForAnotherBatcherAndForEarlierAnswers) {
  const Batcher inner = echo({.max_batch = 1, .max_batches = 1}, [](const auto&, auto) {});
  Batcher::Answer earlier;
  const Batcher outer = echo({}, [&](const stoker::Queue&, std::size_t) {
    EXPECT_EQ(ask(inner, 5).back().get().at(0), 4);
    if (earlier.valid()) earlier.wait();
  });
  earlier = outer.submit(std::array{1});
  EXPECT_EQ(outer.submit(std::array{2}).get().at(0), 2);
}

TEST_F(Batching, NothingThatFeedsTheDeviceWaitsForIt) {
  if (is_rusticl()) GTEST_SKIP() << "Mesa cuts long loops short, so no kernel keeps it busy";
  const stoker::Kernel slow = kernel("slow_copy");
  const auto cells = zeros<unsigned>(2);
  const auto host = queue.allocate_host<unsigned>(2);
  const stoker::Queue other(device);
  queue.launch(slow, {1}, cells, cells, 30 * slow_rounds());
  const stoker::Event end = queue.record();
  other.wait(end);
  other.copy(cells, host);
  other.copy(host, cells);
  other.fill(cells, 1);
  const stoker::Event last = other.record();
  EXPECT_FALSE(end.done());
  last.wait();
}

TEST_F(Batching, ABatchLeavesAtItsDeadlineWhileTheDeviceIsBusy) {
  if (is_rusticl()) GTEST_SKIP() << "Mesa cuts long loops short, so no kernel keeps it busy";
  const stoker::Kernel slow = kernel("slow_copy");
  const auto cell = zeros<unsigned>(1);
  queue.finish();
  std::optional<stoker::Event> first_ends;
  bool was_busy = false;
  const Batcher batcher = echo({.max_delay = 1ms}, [&](const stoker::Queue& on, std::size_t) {
    was_busy = first_ends && !first_ends->done();
    if (first_ends) return;
    on.launch(slow, {1}, cell, cell, 30 * slow_rounds());
    first_ends = on.record();
  });
  ask(batcher, 2)[1].wait();
  EXPECT_TRUE(was_busy);
}

TEST_F(Batching, TheEstimateFitsTheCapAndTheFreeMemory) {
  EXPECT_EQ(stoker::estimate_batch(device, {.bytes_per_item = 4, .max_batch = 15}), 8U);
  stoker::Pool pool = device.pool();
  const stoker::PoolStatistics before = pool.statistics();
  pool.set_limit(before.live_bytes + 1000);
  EXPECT_EQ(stoker::estimate_batch(device, {.bytes_per_item = 16}), 32U);
  EXPECT_EQ(stoker::batch_knob(device, {.bytes_per_item = 16}).values,
            (std::vector<std::string>{"32", "2", "4", "8", "16"}));
  EXPECT_THROW(stoker::estimate_batch(device, {.bytes_per_item = 1001}), stoker::OutOfMemory);
  pool.set_limit(before.limit_bytes);
}

}  // namespace
