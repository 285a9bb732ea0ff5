#include "base/numbers.hpp"
#include "batch/cache_size.hpp"
#include "batch/estimate.hpp"
#include "property.hpp"

namespace stoker::batch {
namespace {

DeviceInfo gpu(std::size_t compute_units) {
  DeviceInfo info;
  info.kind = DeviceKind::gpu;
  info.compute_units = compute_units;
  return info;
}

TEST(NearestPowerOfTwo, RoundsUpInTheTopThreeTenths) {
  constexpr std::uint64_t kTop = std::uint64_t{1} << 63U;
  const std::map<std::uint64_t, std::uint64_t> cases{
      {0, 0},    {1, 1},     {3, 2},       {7, 8},           {13, 8},           {14, 16},
      {108, 64}, {109, 128}, {kTop, kTop}, {kTop - 1, kTop}, {UINT64_MAX, kTop}};
  for (const auto& [x, rounded] : cases) EXPECT_EQ(nearest_power_of_two(x), rounded) << x;
}

RC_GTEST_PROP(NearestPowerOfTwo, IsExactAtEveryEdge, ()) {
  const std::uint64_t low = std::uint64_t{1} << *rc::gen::resize(100, rc::gen::inRange(2, 63));
  const auto last_down = static_cast<std::uint64_t>(static_cast<__uint128_t>(low) * 17 / 10);
  RC_ASSERT(nearest_power_of_two(last_down) == low);
  RC_ASSERT(nearest_power_of_two(last_down + 1) == 2 * low);
}

TEST(Estimate, FollowsTheCacheTheWidthAndTheSharedBytes) {
  const Workload images{256 * kKiB};
  EXPECT_EQ(estimate(gpu(100), 32 * kMiB, images, SIZE_MAX), 256U);
  EXPECT_EQ(estimate(gpu(100), 8 * kMiB, images, SIZE_MAX), 64U);
  EXPECT_EQ(estimate(gpu(100), 8 * kMiB, {256 * kKiB, 3 * kMiB}, SIZE_MAX), 32U);
  // An idle device costs more than the cache saves.
  const Workload narrow{.bytes_per_item = 256 * kKiB, .work_items_per_item = 32};
  EXPECT_EQ(estimate(gpu(128), 8 * kMiB, narrow, SIZE_MAX), 4096U);
  EXPECT_EQ(estimate(gpu(16), 8 * kMiB, narrow, SIZE_MAX), 512U);
  // Shared bytes that no cache holds are read again for each batch.
  EXPECT_GT(estimate(gpu(1), kMiB, {kMiB, 64 * kMiB}, SIZE_MAX),
            estimate(gpu(1), kGiB, {kMiB, 64 * kMiB}, SIZE_MAX));
}

RC_GTEST_PROP(Estimate, IsAPowerOfTwoWithinTheCap,
              (std::size_t cache, std::size_t bytes, std::size_t shared, std::size_t most)) {
  RC_PRE(bytes != 0U && most != 0U);
  const std::size_t batch = estimate(gpu(*rc::gen::inRange(1, 999)), cache, {bytes, shared}, most);
  RC_ASSERT(std::has_single_bit(batch) && batch <= most);
}

TEST(Knee, IsTheEdgeOfTheLastCache) {
  const auto knee_of = [](auto speed) {
    std::vector<CacheMeasurement::Sample> samples;
    for (std::size_t bytes = 256 * kKiB; bytes <= kGiB; bytes *= 2)
      samples.push_back({bytes, speed(bytes)});
    return knee(samples);
  };
  EXPECT_EQ(knee_of([](std::size_t bytes) {
              return bytes <= kMiB ? 900.0 : (bytes <= 32 * kMiB ? 90 : 30);
            }),
            32 * kMiB);
  EXPECT_EQ(knee_of([](std::size_t /*bytes*/) { return 30.0; }), 0U);
}

}  // namespace
}  // namespace stoker::batch
