// What only C++ can ask of matmul and fft. tests/python holds their results against NumPy's.

#include <complex>

#include "conformance/suite.hpp"

namespace {

using Complex = std::complex<float>;

class Libraries : public Conformance {
 protected:
  void SetUp() override {
    if (is_simulated() || is_rusticl()) GTEST_SKIP() << "the libraries have not been tried here";
  }
};

TEST_F(Libraries, AProductTakesTypedViews) {
  const auto a = queue.upload(counting<float>(6, 1));
  const auto b = queue.upload(counting<float>(7));
  const auto out = zeros<float>(4);
  stoker::matmul(queue, a, b.slice(1, 6), out, {.rows = 2, .columns = 2, .inner = 3},
                 {.transpose_b = true});
  EXPECT_EQ(queue.download(out), (std::vector<float>{14, 32, 32, 77}));
}

TEST_F(Libraries, ATransformTakesTypedViews) {
  const auto signal = queue.upload(std::vector<float>{1, 2, 3, 4});
  const auto spectrum = queue.allocate<Complex>(3);
  EXPECT_EQ(stoker::fft::rfft.result_shape({4}), stoker::fft::Shape{3});
  stoker::fft::rfft(queue, signal, spectrum, {4}, {.norm = stoker::fft::Norm::ortho});
  EXPECT_EQ(queue.download(spectrum), (std::vector<Complex>{{5, 0}, {-1, 1}, {-1, 0}}));
}

TEST_F(Libraries, SizesThatDoNotFitTheBuffersAreRefused) {
  using stoker::InvalidArgument;
  const auto six = zeros<float>(6);
  const auto four = zeros<float>(4);
  const auto spectrum = zeros<Complex>(4);
  const auto multiply = [&](stoker::MatmulShape shape) {
    return [&, shape] { stoker::matmul(queue, six, six, four, shape); };
  };
  EXPECT_TRUE(throws<InvalidArgument>(multiply({2, 2, 2}), {"`a` has 6 elements", "2 x 2"}));
  EXPECT_TRUE(throws<InvalidArgument>(multiply({2, 2, 3, 2}), {"`out` has 4", "must have 8"}));
  EXPECT_TRUE(throws<InvalidArgument>(multiply({SIZE_MAX, 2, 3}), {"overflow"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { stoker::fft::rfft(queue, four, spectrum, {4}); },
                                      {"rfft: `out` has 4 elements", "must have 3"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { stoker::fft::ifft(queue, spectrum, four, {4}); },
                                      {"`out` must hold complex"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] {
        stoker::fft::fft(queue, four, spectrum, {SIZE_MAX / 2 + 3, 2});
      },
      {"too large"}));
}

TEST_F(Libraries, TheirWorkKeepsABufferOfAnotherQueueAndNeverWaits) {
  const stoker::Queue other(device);
  const auto product = zeros<float>(1);
  const auto spectrum = zeros<Complex>(2);
  const auto busy = zeros<unsigned>(1);
  const auto work = [&](const stoker::View<float>& pair) {
    stoker::matmul(other, pair, pair, product, {1, 1, 2});
    stoker::fft::rfft(other, pair, spectrum, {2});
  };
  {
    const auto pair = queue.upload(std::vector<float>{3, 4});
    const auto for_the_builds = zeros<float>(2);
    queue.finish();
    work(for_the_builds);
    other.finish();
    other.launch(kernel("slow_copy"), {1}, busy, busy, 20 * slow_rounds());
    const stoker::Event slow_work = other.record();
    work(pair);
    EXPECT_FALSE(slow_work.done());
  }
  queue.fill(queue.allocate<float>(2), -1);
  EXPECT_EQ(other.download(product)[0], 25);
  EXPECT_EQ(other.download(spectrum), (std::vector<Complex>{{7, 0}, {-1, 0}}));
}

TEST_F(Libraries, OperandsMayLieFarIntoASlab) {
  constexpr std::size_t kFar = (std::size_t{1} << 28) + 6;
  if (device.info().max_allocation_bytes < 8 * kFar) GTEST_SKIP() << "the device is too small";
  {
    const auto large = queue.allocate<float>(kFar + 3);
    const auto pair = large.slice(kFar, 2);
    const auto spectrum = zeros<Complex>(2);
    queue.upload(std::vector<float>{3, 4}, pair);
    stoker::matmul(queue, pair, pair, large.slice(kFar + 2, 1), {1, 1, 2});
    stoker::fft::rfft(queue, pair, spectrum, {2});
    EXPECT_EQ(queue.download(large.slice(kFar + 2, 1))[0], 25);
    EXPECT_EQ(queue.download(spectrum), (std::vector<Complex>{{7, 0}, {-1, 0}}));
  }
  static_cast<void>(device.pool().trim());
}

}  // namespace
