#include <bit>
#include <cmath>
#include <fstream>
#include <numbers>
#include <random>
#include <set>

#include "conformance/suite.hpp"

namespace {

/// A check below `// wrong on VENDOR` is of a built-in function that this vendor's own OpenCL
/// library gets wrong, with or without Stoker. On CUDA the library is Stoker's, so nothing is
/// excused.
bool is_drivers_fault(const char* file, int line, const stoker::DeviceInfo& device) {
  std::ifstream source(file);
  std::string text;
  while (--line > 0) std::getline(source, text);
  const std::string vendor = device.driver.substr(0, device.driver.find_first_of(" ("));
  return !compiles_cuda(device) &&
         text.find(vendor, text.find("// wrong on ")) != std::string::npos;
}

class SelfTests : public Conformance, public testing::WithParamInterface<const char*> {};

TEST_P(SelfTests, EveryCheckHolds) {
  if (is_rusticl() && GetParam() == std::string_view("c_not_cpp.cl"))
    GTEST_SKIP() << "Mesa 22's compiler aborts on this file, with or without Stoker";
  const stoker::Program built = program(GetParam());
  for (const std::string& name : built.kernel_names()) {
    const stoker::Kernel test = built.kernel(name);
    if (test.parameters()[0].name != "report") continue;
    const auto report = zeros<int>(128);
    queue.launch(test, {1}, report, 0);
    const std::vector<int> result = queue.download(report);
    EXPECT_GT(result[0], 0) << name << " checked nothing";
    for (int failure = 0; failure < result[1]; ++failure) {
      const int line = result[2 + failure];
      if (!is_drivers_fault(GetParam(), line, device.info()))
        ADD_FAILURE_AT(GetParam(), line) << "in " << name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Language, SelfTests,
                         testing::Values("vectors.cl", "built_ins.cl", "c_not_cpp.cl"));

std::vector<double> each_function(double x, double y) {
  using namespace std;  // NOLINT(google-build-using-namespace)
  constexpr double kPi = numbers::pi;
  return {acos(x),
          acosh(static_cast<float>(x + 1)),
          acos(x) / kPi,
          asin(x),
          asinh(x),
          asin(x) / kPi,
          atan(x),
          atanh(x),
          atan(x) / kPi,
          cbrt(x),
          ceil(y),
          cos(y),
          cosh(y),
          cos(kPi * x),
          erf(x),
          erfc(x),
          exp(y),
          exp2(y),
          pow(10, x),
          expm1(x),
          y,
          floor(y),
          lgamma(x),
          log(x),
          log2(x),
          log10(x),
          log1p(x),
          logb(y),
          rint(y),
          round(y),
          1 / sqrt(y),
          sin(y),
          sinh(y),
          sin(kPi * x),
          sqrt(y),
          tan(x),
          tanh(y),
          tan(kPi * x / 4),
          tgamma(y),
          trunc(y),
          atan2(x, y),
          atan2(x, y) / kPi,
          -x,
          fdim(y, x),
          fmod(y, x),
          hypot(x, y),
          pow(y, x),
          pow(y, x),
          remainder(y, x)};
}

std::vector<float> random_floats(std::size_t count, float low, float high) {
  std::mt19937 random(static_cast<unsigned>(high * 100));
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution(low, high)(random);
  return values;
}

TEST_F(Conformance, MathFunctionsMatchTheHost) {
  constexpr std::size_t kPoints = 32;
  const auto xs = random_floats(kPoints, 0.05F, 0.95F);
  const auto ys = random_floats(kPoints, 1, 9);
  const std::size_t functions = each_function(0.5, 2).size();
  const auto out = zeros<float>(kPoints * functions);
  queue.launch(program("math.cl").kernel("each_function"), {kPoints / 2}, queue.upload(xs),
               queue.upload(ys), out, static_cast<int>(functions));
  const std::vector<float> got = queue.download(out);
  for (std::size_t point = 0; point < kPoints; ++point) {
    const std::vector<double> expected = each_function(xs[point], ys[point]);
    for (std::size_t f = 0; f < functions; ++f) {
      EXPECT_NEAR(got[(point / 2 * functions + f) * 2 + point % 2], expected[f],
                  2e-6 * std::abs(expected[f]) + 2e-7)
          << "function " << f;
    }
  }
}

TEST_F(Conformance, StrictMathRoundsAsTheHostDoesOrIsRefused) {
  constexpr std::size_t kCount = 1000;
  const auto a = random_floats(kCount, 1, 100);
  const auto b = random_floats(kCount, 0.9F, 1.1F);
  const auto out = zeros<float>(3 * kCount);
  try {
    queue.launch(program("launches.cl", {.math = stoker::Math::strict}).kernel("arithmetic"),
                 {kCount}, queue.upload(a), queue.upload(b), out);
  } catch (const stoker::BuildError& error) {
    ASSERT_NE(std::string(error.what()).find("correctly rounded division"), std::string::npos)
        << error.what();
    GTEST_SKIP() << error.what();
  }
  std::vector<float> expected;
  for (std::size_t i = 0; i < kCount; ++i) {
    const volatile float product = a[i] * b[i];
    expected.insert(expected.end(), {product - a[i], a[i] / b[i], std::sqrt(a[i])});
  }
  EXPECT_EQ(queue.download(out), expected);
}

std::vector<int> random_ints(std::size_t count, int low, int high, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<int> values(count);
  for (int& value : values) value = std::uniform_int_distribution(low, high)(random);
  return values;
}

TEST_F(Conformance, SubGroupOperations) {
  const std::size_t width = device.info().sub_group_size;
  const std::size_t group = 2 * width;
  const std::vector<int> in = random_ints(4 * group, -100, 100);
  const auto out = zeros<long>(12 * in.size());
  queue.launch(program("header.cl").kernel("sub_groups"), {in.size()}, stoker::Group{group},
               queue.upload(in), out);
  const std::vector<long> got = queue.download(out);
  for (std::size_t id = 0; id < in.size(); ++id) {
    const std::size_t lane = id % width;
    const int* first = &in[id - lane];
    const auto [least, most] = std::minmax_element(first, first + width);
    long ballot = 0;
    for (std::size_t other = 0; other < width; ++other)
      ballot |= static_cast<long>(first[other] > 0) << other;
    const std::vector<long> expected{
        static_cast<long>(id % group),
        first[(lane + 1) % width],
        first[width - 1 - lane],
        std::accumulate(first, first + width, 0),
        *least,
        *most,
        std::accumulate(first, first + lane + 1, 0),
        ballot,
        static_cast<long>(*most > 90),
        static_cast<long>(*least > -90),
        static_cast<unsigned>(*std::max_element(first, first + width, std::less<unsigned>())),
        static_cast<long>(width)};
    ASSERT_EQ(std::vector(&got[12 * id], &got[12 * id] + 12), expected) << "item " << id;
  }
}

TEST_F(Conformance, ASubGroupIsWholeOrTheLaunchIsRefused) {
  const std::size_t width = device.info().sub_group_size;
  const stoker::Kernel count = device.kernel(
      "kernel void count(global int* out) {\n"
      "  out[get_global_id(0)] = stoker_sub_group_reduce_add(1);\n"
      "}",
      "count");
  const auto out = zeros<int>(width + 1);
  queue.launch(count, {width}, stoker::Group{width}, out);
  EXPECT_EQ(queue.download(out)[0], static_cast<int>(width));
  const auto is_refused = [&](std::size_t across, std::size_t down) {
    return throws<stoker::InvalidArgument>(
        [&] {
          queue.launch(count, {across, down}, stoker::Group{across, down}, out);
        },
        {"sub-groups of"});
  };
  if (width == 1) return;
  EXPECT_TRUE(is_refused(width + 1, 1));
  if (device.info().kind != stoker::DeviceKind::cpu) return;
  EXPECT_TRUE(is_refused(width / 2, 2));
}

TEST_F(Conformance, AnAtomicNeverTakesItsMemoryForAnotherType) {
  const auto adding = [&](const std::string& type) {
    return device.kernel("kernel void add(global " + type + "* sum) { stoker_atomic_add(sum, 3); }",
                         "add");
  };
  EXPECT_TRUE(throws<stoker::BuildError>([&] { return adding("int"); }, {"own atomics"}));
  if (has_wide_atomics()) return;
  EXPECT_TRUE(throws<stoker::BuildError>([&] { return adding("long"); }, {"no 64-bit atomics"}));
}

TEST_F(Conformance, FloatAndWideAtomics) {
  const std::vector<int> in = random_ints(is_simulated() ? 64 : 16384, -100, 100);
  const long sum = std::accumulate(in.begin(), in.end(), 0L);
  const auto [least, most] = std::minmax_element(in.begin(), in.end());
  constexpr long kHigh = 1L << 32;
  const auto reals = zeros<float>(3);
  const auto wide = zeros<long>(3);
  const stoker::Program header = program("header.cl");
  queue.launch(header.kernel("global_atomics"), {in.size()}, queue.upload(in), reals, wide);
  queue.launch(header.kernel("local_atomics"), {in.size()}, stoker::Group{32}, queue.upload(in),
               reals, wide);
  EXPECT_EQ(queue.download(reals),
            (std::vector{static_cast<float>(2 * sum), static_cast<float>(*least),
                         static_cast<float>(*most)}));
  if (!has_wide_atomics()) return;
  EXPECT_EQ(queue.download(wide),
            (std::vector{2 * sum * kHigh, *least * kHigh, std::max(*most, -*least) * kHigh}));
}

TEST_F(Conformance, AtomicAdditionsOfDoublesEachSeeAnotherSum) {
  if (!device.info().has_double || !has_wide_atomics())
    GTEST_SKIP() << "this needs double and 64-bit atomics";
  // A float cannot hold this step, and a double holds each of its multiples here exactly.
  constexpr double kStep = 1 + 0x1p-36;
  constexpr std::size_t kGroup = 32;
  const std::size_t items = is_simulated() ? 64 : 16384;
  const auto total = zeros<double>(1);
  const auto found = zeros<std::array<double, 2>>(items);
  queue.launch(program("header.cl").kernel("double_atomics"), {items}, stoker::Group{kGroup}, kStep,
               total, found);
  std::multiset<double> in_whole, in_groups, whole_expected, groups_expected;
  for (const auto& [before, before_in_group] : queue.download(found)) {
    whole_expected.insert(kStep * static_cast<double>(in_whole.size()));
    groups_expected.insert(kStep * static_cast<double>(in_whole.size() % kGroup));
    in_whole.insert(before);
    in_groups.insert(before_in_group);
  }
  EXPECT_EQ(in_whole, whole_expected);
  EXPECT_EQ(in_groups, groups_expected);
  EXPECT_EQ(queue.download(total)[0], kStep * static_cast<double>(items));
}

TEST_F(Conformance, LargeLocalArrays) {
  // Half of it, since rusticl counts an array twice. That is past CUDA's static 48 KiB.
  const std::size_t count =
      std::min<std::size_t>(device.info().local_memory_bytes, 1U << 17U) / 8 - 256;
  const stoker::Kernel mirror = device.kernel(
      "kernel void mirror(global int* out, local int* extra) {\n"
      "  local int values[COUNT];\n"
      "  for (int i = get_local_id(0); i < COUNT; i += 2) values[i] = i;\n"
      "  extra[get_local_id(0)] = -1;\n"
      "  barrier(CLK_LOCAL_MEM_FENCE);\n"
      "  out[get_local_id(0)] = values[get_local_id(0) ? 0 : COUNT - 1] + extra[0];\n"
      "}",
      "mirror", {.defines = {{"COUNT", std::to_string(count)}}});
  const auto out = zeros<int>(2);
  queue.launch(mirror, {2}, stoker::Group{2}, out, stoker::Local{8});
  EXPECT_EQ(queue.download(out), (std::vector{static_cast<int>(count) - 2, -1}));
}

class Tiles : public Conformance {
 protected:
  /// `encode` stores a whole number in the operands' type, and `seen` is what the product uses.
  template <class T, class Sum, class Encode>
  void check(
      const std::string& type, int low, int high, const Encode& encode,
      int (*seen)(int) = [](int x) { return x; }) {
    constexpr std::size_t kDepth = 64 / sizeof(T);
    const std::vector<int> a = random_ints(16 * kDepth, low, high, 1);
    const std::vector<int> b =
        random_ints(16 * kDepth, std::max(low, -127), std::min(high, 255), 2);
    const auto upload = [&](const std::vector<int>& values) {
      std::vector<T> encoded(values.size());
      std::transform(values.begin(), values.end(), encoded.begin(), encode);
      return queue.upload(encoded);
    };
    const auto out = zeros<Sum>(512);
    const std::size_t width = device.info().sub_group_size;
    queue.launch(program("header.cl").kernel("tiles_" + type), {width}, stoker::Group{width},
                 upload(a), upload(b), out);
    std::vector<Sum> expected(512);
    for (std::size_t at = 0; at < 512; ++at) {
      for (std::size_t k = 0; k < kDepth; ++k)
        expected[at] +=
            static_cast<Sum>(seen(a[at / 16 % 16 * kDepth + k]) * b[at % 16 * kDepth + k]);
    }
    EXPECT_EQ(queue.download(out), expected);
  }
};

float as_float(int x) { return static_cast<float>(x); }

TEST_F(Tiles, SignedBytes) {
  check<std::int8_t, int>("char", -128, 127, [](int x) { return static_cast<std::int8_t>(x); });
}

TEST_F(Tiles, UnsignedBytes) {
  check<std::uint8_t, int>("uchar", 0, 255, [](int x) { return static_cast<std::uint8_t>(x); });
}

TEST_F(Tiles, Half) {
  check<std::uint16_t, float>("half", -200, 200, [](int x) {
    const auto bits = std::bit_cast<std::uint32_t>(as_float(std::abs(x)));
    return static_cast<std::uint16_t>(
        x == 0 ? 0 : (x < 0 ? 0x8000U : 0U) | ((bits >> 13U) - (112U << 10U)));
  });
}

TEST_F(Tiles, Tf32RoundsToElevenBits) {
  check<float, float>("tf32", 0, 4000, as_float, [](int x) { return x < 2048 ? x : x + x % 2; });
}

TEST_F(Tiles, FloatKeepsEveryBit) { check<float, float>("float", 0, 4000, as_float); }

}  // namespace
