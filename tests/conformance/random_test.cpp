#include <array>
#include <cmath>
#include <random>

#include "conformance/random_reference.hpp"
#include "conformance/suite.hpp"

namespace {

constexpr std::uint64_t kRandomSeed = 0xFEDCBA9876543210;
/// A run from here starts inside a block, and soon carries into the counter's second word.
constexpr std::uint64_t kBeforeCarry = (std::uint64_t{1} << 34) - 37;

template <class Number>
auto numbers_from(std::uint64_t first, std::size_t count, const Number& number) {
  std::vector<decltype(number(first))> numbers;
  for (std::size_t at = 0; at < count; ++at) numbers.push_back(number(first + at));
  return numbers;
}

/// No number here is a NaN or -0, so equal values have equal bits.
template <class T>
testing::AssertionResult are_equal(const std::vector<T>& got, const std::vector<T>& expected) {
  const auto [one, other] = std::ranges::mismatch(got, expected);
  if (one == got.end() && other == expected.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "element " << one - got.begin() << " of " << got.size()
                                     << " is " << +*one << ", not " << +*other;
}

TEST_F(Conformance, PhiloxGivesItsPublishedVectors) {
  // From Random123's kat_vectors: a counter and a key on each line, and then each line's result.
  const std::vector<std::uint32_t> in{
      0,          0,          0,          0,          0,          0,           //
      0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff,  //
      0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0};
  const std::vector<std::uint32_t> published{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8,
                                             0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd,
                                             0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1};
  const auto out = zeros<std::uint32_t>(published.size());
  queue.launch(program("random.cl").kernel("philox"), {3}, queue.upload(in), out);
  EXPECT_EQ(queue.download(out), published);
}

template <class T>
void expect_floats_in_a_kernel(const stoker::Queue& queue, const stoker::Kernel& draw,
                               std::size_t count) {
  std::vector<T> expected;
  for (std::uint64_t index = kBeforeCarry; index < kBeforeCarry + count; ++index) {
    const T uniform = random_reference::uniform<T>(kRandomSeed, index);
    const T normal = random_reference::normal<T>(kRandomSeed, index);
    const T moved = random_reference::normal<T>(kRandomSeed, index * (16 / sizeof(T))) + 1;
    expected.insert(expected.end(), {uniform, uniform, normal, normal, moved});
  }
  for (const std::size_t group : {1, 32}) {
    const auto out = queue.upload(std::vector<T>(expected.size()));
    queue.launch(draw, {count}, stoker::Group{group}, kRandomSeed, kBeforeCarry, out);
    EXPECT_TRUE(are_equal(queue.download(out), expected)) << draw.name() << " by " << group;
  }
}

TEST_F(Conformance, RandomFloatsInAKernelHaveTheHostsBits) {
  const stoker::Program built = program("random.cl");
  const std::size_t count = is_simulated() ? 53 : 10007;
  expect_floats_in_a_kernel<float>(queue, built.kernel("draw_float"), count);
  if (device.info().has_double)
    expect_floats_in_a_kernel<double>(queue, built.kernel("draw_double"), count);
}

template <class T>
void expect_integers_in_a_kernel(const stoker::Queue& queue, const stoker::Kernel& draw) {
  constexpr std::size_t kCount = 61;
  constexpr T kMost = std::numeric_limits<T>::max();
  // Just over half of the words' range, nearly every second word is unfair.
  for (const T bound : {T{0}, T{1}, T{6}, kMost / 2 + 2, kMost}) {
    const auto out = queue.allocate<T>(2 * kCount);
    queue.launch(draw, {kCount}, stoker::Group{16}, kRandomSeed, kBeforeCarry, bound, out);
    const auto expected = numbers_from(2 * kBeforeCarry, 2 * kCount, [&](std::uint64_t twice) {
      return random_reference::integer(kRandomSeed, twice / 2, bound);
    });
    EXPECT_TRUE(are_equal(queue.download(out), expected)) << "below " << bound;
  }
}

TEST_F(Conformance, RandomIntegersInAKernelAreTheHosts) {
  const stoker::Program built = program("random.cl");
  expect_integers_in_a_kernel<std::uint32_t>(queue, built.kernel("draw_uint"));
  expect_integers_in_a_kernel<std::uint64_t>(queue, built.kernel("draw_ulong"));
}

/// Draws runs of several lengths, from each place in a block, into slices at each alignment.
template <class T, class Draw, class Number>
void expect_runs(const stoker::Queue& queue, std::size_t longest, const Draw& draw,
                 const Number& number) {
  constexpr T kUntouched = 77;
  const auto expect_run = [&](std::size_t lead, std::uint64_t offset, std::size_t count) {
    std::vector<T> expected(lead + count + 5, kUntouched);
    const auto whole = queue.upload(expected);
    draw(whole.slice(lead, count), stoker::random::Position{kRandomSeed, offset});
    std::ranges::copy(numbers_from(offset, count, number), &expected[lead]);
    EXPECT_TRUE(are_equal(queue.download(whole), expected))
        << count << " from " << offset << ", after " << lead;
  };
  for (std::size_t lead = 0; lead < 4; ++lead) {
    for (std::uint64_t offset = 0; offset < 4; ++offset) expect_run(lead, offset, 13);
    expect_run(lead, lead, lead / 2);
  }
  expect_run(0, 0, 512);
  expect_run(1, UINT64_MAX - 6, 7);
  expect_run(1, kBeforeCarry, longest);
}

template <class T>
void expect_buffers_of_floats(const stoker::Queue& queue, std::size_t longest) {
  expect_runs<T>(
      queue, longest, [&](auto out, auto start) { stoker::random::uniform(queue, out, start); },
      [](std::uint64_t index) { return random_reference::uniform<T>(kRandomSeed, index); });
  expect_runs<T>(
      queue, longest,
      [&](auto out, auto start) { stoker::random::normal(queue, out, start, -0.3, 1.7); },
      [](std::uint64_t index) {
        return std::fma(random_reference::normal<T>(kRandomSeed, index), T(1.7), T(-0.3));
      });
}

TEST_F(Conformance, RandomBuffersOfFloatsHaveTheHostsBits) {
  const std::size_t longest = is_simulated() ? 101 : 50021;
  expect_buffers_of_floats<float>(queue, longest);
  if (device.info().has_double) expect_buffers_of_floats<double>(queue, longest);
}

template <class T, class Word>
void expect_buffers_of_integers(const stoker::Queue& queue, std::size_t longest, T low,
                                std::optional<T> high, Word bound) {
  expect_runs<T>(
      queue, longest,
      [&](auto out, auto start) { stoker::random::integers(queue, out, start, low, high); },
      [&](std::uint64_t index) {
        return static_cast<T>(static_cast<std::uint64_t>(low) +
                              random_reference::integer(kRandomSeed, index, bound));
      });
}

TEST_F(Conformance, RandomBuffersOfIntegersAreTheHosts) {
  const std::size_t longest = is_simulated() ? 101 : 10007;
  expect_buffers_of_integers<std::int8_t>(queue, longest, -128, std::nullopt, 256U);
  expect_buffers_of_integers<std::int32_t>(queue, longest, INT32_MIN, std::nullopt, 0U);
  // A run of blocks has no unfair word, a few, or many.
  for (const std::int32_t high : {1000, 20'000'003, INT32_MAX}) {
    expect_buffers_of_integers<std::int32_t>(queue, longest, -2, high,
                                             static_cast<std::uint32_t>(high) + 2);
  }
  expect_buffers_of_integers<std::int64_t>(queue, longest, -1, UINT32_MAX, 0U);
  expect_buffers_of_integers<std::int64_t>(queue, longest, -1, 1L << 32, (1UL << 32) + 1);
  expect_buffers_of_integers<std::int64_t>(queue, longest, -2, INT64_MAX, (1UL << 63) + 1);
  expect_buffers_of_integers<std::uint64_t>(queue, longest, 0, std::nullopt, 0UL);
}

/// Checks the transform on random words, and on those that a series holds too seldom to test: at
/// both ends of the radius, and beside each axis and each diagonal.
template <class T>
void expect_accurate_normals(const stoker::Queue& queue, const stoker::Kernel& transform,
                             std::size_t random_pairs) {
  using Word = random_reference::Bits<T>;
  constexpr int kWidth = random_reference::kWidth<T>;
  std::mt19937_64 random(1);
  auto words = numbers_from(0, 2 * random_pairs, [&](auto) { return static_cast<Word>(random()); });
  for (int shift = 0; shift < kWidth; ++shift) {
    const Word small = static_cast<Word>(random()) >> shift;
    const Word eighths = static_cast<Word>(shift % 8) << (kWidth - 3);
    words.insert(words.end(), {small, eighths + small, ~small, eighths - small});
  }
  words.insert(words.end(), {0, 0, ~Word{0}, ~Word{0}});

  const auto out = queue.allocate<T>(words.size());
  queue.launch(transform, {words.size() / 2}, stoker::Group{32}, queue.upload(words), out);
  const std::vector<T> got = queue.download(out);
  for (std::size_t at = 0; at < got.size(); ++at) {
    const long double exact = random_reference::true_normal(
        random_reference::polar_of_words<T>(words[at & ~1UL], words[at | 1], at % 2 == 1));
    const long double last_place = std::ldexp(std::numeric_limits<T>::epsilon(), std::ilogb(exact));
    ASSERT_LT(std::abs(got[at] - exact) / last_place, 5) << transform.name() << " at " << at;
  }
}

TEST_F(Conformance, RandomNormalsAreWithinFiveLastPlaces) {
  const stoker::Program built = program("random.cl");
  const std::size_t pairs = is_simulated() ? 50 : 50'000;
  expect_accurate_normals<float>(queue, built.kernel("box_muller_float"), pairs);
  if (device.info().has_double)
    expect_accurate_normals<double>(queue, built.kernel("box_muller_double"), pairs);
}

TEST_F(Conformance, RandomUniformsNeverReachHigh) {
  // Floats are 2 apart here, so a quarter of the numbers would round up to `high`.
  const auto out = queue.allocate<float>(101);
  stoker::random::uniform(queue, out, {.seed = 1}, 0x1p24, 0x1p24 + 4);
  const auto expected = numbers_from(0, out.size(), [](std::uint64_t index) {
    return random_reference::uniform<float>(1, index) <= 0.25F ? 0x1p24F : 0x1p24F + 2;
  });
  EXPECT_TRUE(are_equal(queue.download(out), expected));
}

TEST_F(Conformance, RandomBuffersOfMoreThanTwoToThe32Elements) {
  constexpr std::size_t kCount = (std::size_t{1} << 32) + 1009;
  if (device.info().max_allocation_bytes < kCount) GTEST_SKIP() << "no buffer is that large here";
  if (device.info().backend == stoker::Backend::sycl &&
      device.info().kind == stoker::DeviceKind::cpu)
    GTEST_SKIP() << "this takes a CPU many seconds, and OpenCL's run has the same kernel";
  const auto out = queue.allocate<std::uint8_t>(kCount);
  stoker::random::integers(queue, out, {.seed = 1, .offset = 1});
  for (const std::size_t first : {std::size_t{0}, kCount / 2 - 1000, kCount - 2000}) {
    const auto expected = numbers_from(first + 1, 2000, [](std::uint64_t index) {
      return static_cast<std::uint8_t>(random_reference::integer(1, index, 256U));
    });
    EXPECT_TRUE(are_equal(queue.download(out.slice(first, 2000)), expected)) << first;
  }
}

TEST_F(Conformance, RandomBuffersNameABadArgument) {
  namespace random = stoker::random;
  const auto floats = queue.allocate<float>(3);
  const auto bytes = queue.allocate<std::int8_t>(3);
  const auto refuses = [](const auto& call, std::string_view cause) {
    return throws<stoker::InvalidArgument>(call, {"random.", cause});
  };
  EXPECT_TRUE(refuses([&] { random::uniform(queue, bytes, {}); }, "`out` must be float32"));
  EXPECT_TRUE(refuses([&] { random::integers(queue, floats, {}); }, "`out` must hold integers"));
  EXPECT_TRUE(refuses([&] { random::uniform(queue, floats, {}, 1, 1 + 1e-12); }, "below `high`"));
  EXPECT_TRUE(refuses([&] { random::uniform(queue, floats, {}, 0, 1e39); }, "`high` is 1e+39"));
  EXPECT_TRUE(refuses([&] { random::uniform(queue, floats, {}, -3e38, 3e38); }, "`high - low`"));
  EXPECT_TRUE(refuses([&] { random::normal(queue, floats, {}, NAN); }, "`mean` is nan"));
  EXPECT_TRUE(refuses([&] { random::normal(queue, floats, {}, 0, -1); }, "`deviation`"));
  EXPECT_TRUE(refuses([&] { random::normal(queue, floats, {1, UINT64_MAX - 1}); }, "`offset`"));
  EXPECT_TRUE(refuses([&] { random::integers(queue, bytes, {}, -129, 0); }, "`low` is -129"));
  EXPECT_TRUE(refuses([&] { random::integers(queue, bytes, {}, 0, 129); }, "at most 128"));
  EXPECT_TRUE(refuses([&] { random::integers(queue, bytes, {}, 5, 5); }, "are 5 and 5"));
  EXPECT_TRUE(refuses([&] { random::integers(queue, bytes, {}, 0, 2.5); }, "must be an integer"));
}

}  // namespace
