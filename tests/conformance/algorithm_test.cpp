// The C++ forms of the algorithms. tests/python/test_algorithm*.py try the kernels at every size.

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdint>
#include <thread>

#include "suite.hpp"

namespace {

class Algorithms : public Conformance {
 protected:
  void SetUp() override {
    if (device.info().name.starts_with("llvmpipe")) GTEST_SKIP() << "they refuse rusticl's CPU";
  }
};

using Ints = std::vector<int>;
using Longs = std::vector<std::int64_t>;
using stoker::Segments;

TEST_F(Algorithms, ReductionsAndScansMakeTheirOwnOutputs) {
  const auto x = queue.upload(Ints{3, INT_MAX, -4, 1, 5, -4});
  EXPECT_EQ(queue.download(stoker::sum(queue, x)), Longs{INT_MAX + 1L});
  EXPECT_EQ(queue.download(stoker::sum(queue, x, Segments::rows(3))), (Longs{INT_MAX + 3L, -3, 1}));
  EXPECT_EQ(queue.download(stoker::argmin(queue, x)), Longs{2});
  const auto offsets = queue.upload(Ints{0, 1, 1, 6});
  EXPECT_EQ(queue.download(stoker::maximum(queue, x, Segments::at(offsets))),
            (Ints{3, INT_MIN, INT_MAX}));
  EXPECT_EQ(queue.download(stoker::exclusive_scan(queue, x.slice(2, 4))), (Ints{0, -4, -3, 2}));
  EXPECT_TRUE(
      throws<stoker::InvalidArgument>([&] { return stoker::sum(queue, x, Segments::rows(4)); },
                                      {"sum: 6 elements are not 4 `rows`"}));
}

TEST_F(Algorithms, OneFeedsTheNextWithoutAWait) {
  // Oclgrind then still has two tiles, and so its race checks see the passes between them.
  constexpr std::size_t kCount = 4201;
  const auto keys =
      stoker::transform<int>(queue, {"i * 7919 % size", {{"size", int{kCount}}}, kCount});
  const auto [odd, count] = stoker::select(queue, keys, "x % 2");
  stoker::sort(queue, keys, {.order = stoker::Order::descending});
  Ints expected = counting<int>(kCount);
  std::ranges::reverse(expected);
  EXPECT_EQ(queue.download(keys), expected);
  ASSERT_EQ(queue.download(count), Longs{kCount / 2});
  EXPECT_EQ(queue.download(stoker::sum(queue, odd.slice(0, kCount / 2))),
            Longs{kCount / 2 * (kCount / 2)});
}

TEST_F(Algorithms, ThreadsShareAQueueAndOneOfThemHearsOfABadIndex) {
  if (is_simulated()) GTEST_SKIP() << "Oclgrind is not made for threads";
  const auto source = queue.upload(Ints{7, 8, 9});
  std::atomic<int> errors = 0;
  const auto work = [&](int index) {
    try {
      const auto gathered = stoker::gather(queue, source, queue.upload(Ints{index}));
      queue.finish();
    } catch (const stoker::InvalidArgument&) {
      ++errors;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (const int index : {0, 1, 3, 2}) threads.emplace_back(work, index);
  }
  EXPECT_GE(errors, 1);
  EXPECT_NO_THROW(queue.finish());
}

TEST_F(Algorithms, MoreThanTwoToThe32Elements) {
  constexpr std::size_t kCount = (std::size_t{1} << 32) + 4099;
  // On a CPU this takes half a minute and 9 GB, so there the Python tests only sum as many.
  if (device.info().kind != stoker::DeviceKind::gpu ||
      device.info().max_allocation_bytes < 4 * kCount)
    GTEST_SKIP() << "this needs a GPU with 16 GiB";
  const auto bytes = stoker::transform<std::uint8_t>(queue, {"i % 3 == 0", {}, kCount});
  const std::size_t ones = (kCount + 2) / 3;
  const auto last = [&](const auto& buffer) {
    return queue.download(buffer.slice(kCount - 1, 1))[0];
  };
  EXPECT_EQ(queue.download(stoker::sum(queue, bytes))[0], ones);
  EXPECT_EQ(last(stoker::inclusive_scan(queue, bytes)), ones % 256);
  EXPECT_EQ(queue.download(stoker::select(queue, bytes, "x < 2").count), Longs{kCount});
  const auto counts = queue.allocate<std::uint64_t>(1);
  stoker::histogram(queue, bytes, 0, 2, counts);
  EXPECT_EQ(queue.download(counts)[0], kCount);
  stoker::sort(queue, bytes);
  EXPECT_EQ(queue.download(stoker::argmax(queue, bytes))[0], kCount - ones);
  EXPECT_EQ(last(bytes), 1);
}

}  // namespace
