#include "tune/comparison.hpp"

#include <complex>

#include "property.hpp"
#include "tune/parameter_use.hpp"

namespace stoker::tune {
namespace {

/// As in `f4x3@16`: three floats of 4 bytes, from byte 16.
template <class T>
std::string spelled_layout() {
  std::string text;
  for (const auto& [kind, bytes, count, offset] : detail::layout_of<T>().fields) {
    text += (text.empty() ? "" : " ") + ("fiu"[static_cast<int>(kind)] + std::to_string(bytes)) +
            (count == 1 ? "" : "x" + std::to_string(count)) + "@" + std::to_string(offset);
  }
  return text;
}

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
bool differs(const std::vector<T>& actual, const std::vector<T>& right) {
  return find_difference(bytes_of(actual), bytes_of(right), detail::layout_of<T>(), 1e-4)
      .has_value();
}

TEST(Layouts, VectorsAndStructsShowTheirNumbers) {
  enum class Colour : std::uint16_t { red };
  struct Pair {
    float x, y;
  };
  struct Particle {
    bool alive;
    Colour colour;
    Pair corners[2];
    double mass = 1;
    std::complex<float> phase;
    const std::int8_t charge;
  };
  struct Derived : Pair {
    int id;
  };
  union OpenClFloat4 {
    alignas(16) float s[4];
    int other_names;
  };
  EXPECT_EQ((spelled_layout<std::array<float, 4>>()), "f4x4@0");
  EXPECT_EQ(spelled_layout<std::complex<double>>(), "f8x2@0");
  EXPECT_EQ(spelled_layout<OpenClFloat4>(), "f4x4@0");
  EXPECT_EQ((spelled_layout<std::array<Pair, 2>>()), "f4@0 f4@4 f4@8 f4@12");
  EXPECT_EQ(spelled_layout<Derived>(), "f4@0 f4@4 i4@8");
  EXPECT_EQ(spelled_layout<Particle>(), "u1@0 u2@2 f4@4 f4@8 f4@12 f4@16 f8@24 f4x2@32 i1@40");
}

TEST(Layouts, WhatCannotBeSeenIntoIsBytes) {
  struct Flags {
    unsigned low : 3;
    unsigned high : 29;
    float weight;
  };
  union Either {
    float real;
    std::int64_t whole;
  };
  struct Tagged {
    float weight;
    Either value;
  };
  struct Large {
    float values[1000];
  };
  struct Constructed {
    explicit Constructed(float its_value) : value(its_value) {}
    float value;
  };
  EXPECT_EQ(spelled_layout<Flags>(), "u1x8@0");
  EXPECT_EQ(spelled_layout<Tagged>(), "f4@0 u1x8@8");
  EXPECT_EQ(spelled_layout<Large>(), "u1x4000@0");
  EXPECT_EQ(spelled_layout<Constructed>(), "u1x4@0");
}

TEST(Comparison, FloatsMayDifferALittleAndAllElseNotAtAll) {
  EXPECT_FALSE(differs<float>({100.001F, 1e-4F}, {100, 0}));
  EXPECT_TRUE(differs<int>({1'000'001, 0}, {1'000'000, 0}));
  EXPECT_TRUE(differs<float>({100, 0.1F}, {100, 0}));
  EXPECT_TRUE(differs<float>({1, NAN}, {1, 0}));
  EXPECT_TRUE(differs<float>({2, INFINITY}, {1, INFINITY}));
  EXPECT_FALSE(differs<float>({1, -NAN}, {1, NAN}));
}

TEST(Comparison, ALargeFieldDoesNotHideAnErrorInASmallOne) {
  struct Body {
    float mass;
    float speed;
  };
  EXPECT_FALSE(differs<Body>({{1.00001e30F, 1.00001F}}, {{1e30F, 1}}));
  EXPECT_TRUE(differs<Body>({{1e30F, 2}}, {{1e30F, 1}}));
}

template <class T>
void check_alteration(const std::vector<T>& right) {
  const auto altered =
      alter(bytes_of(right), bytes_of(right), detail::layout_of<T>(), 1e-4, Reach::already_right);
  RC_ASSERT(altered.has_value());
  const auto [low, high] = std::ranges::minmax(right);
  for (std::size_t at = 0; at < right.size(); ++at) {
    std::vector<T> one_skipped = right;
    one_skipped[at] = Column<T>::read(altered->bytes, at * sizeof(T));
    RC_ASSERT(differs(one_skipped, right));
    if (std::is_integral_v<T> && low != high)
      RC_ASSERT(one_skipped[at] >= low && one_skipped[at] <= high);
  }
}

RC_GTEST_PROP(Alteration, AnySkippedWriteShowsAndIndicesStayInRange, ()) {
  check_alteration(*rc::gen::nonEmpty<std::vector<std::int8_t>>());
  check_alteration(*rc::gen::nonEmpty<std::vector<std::uint64_t>>());
  check_alteration(*rc::gen::nonEmpty<std::vector<float>>());
  check_alteration(std::vector(3, *rc::gen::element(0.0, 1.0, -1e-300, HUGE_VAL, double{NAN})));
}

RC_GTEST_PROP(Alteration, AProbeKeepsOffsetsInOrder, ()) {
  auto offsets = *rc::gen::nonEmpty<std::vector<unsigned>>();
  std::ranges::sort(offsets);
  const auto probe =
      alter(bytes_of(offsets), bytes_of(offsets), detail::layout_of<unsigned>(), 0, Reach::probe);
  std::memcpy(offsets.data(), probe.value().bytes.data(), probe->bytes.size());
  RC_ASSERT(std::ranges::is_sorted(offsets));
}

TEST(ParameterUse, OnlyWhatIsSurelyReadIsAnInput) {
  const auto is_input = [](const std::string& body,
                           const std::string& declaration = "global int* p") {
    return is_only_read({ParameterKind::buffer, "p", declaration, "int", 4},
                        {"kernel void k(" + declaration + ", global int* q) {\n" + body + "\n}"},
                        {});
  };
  for (const char* body : {"q[p[0]] = (p[p[1]]) + 1;", "for (int i = 0; i >= 0; i = p[i]) q[i]++;",
                           "if (p[0]) q[0] = max(p[1], 2);"})
    EXPECT_TRUE(is_input(body)) << body;
  for (const char* body : {"p[0] = 1;", "*p = 1;", "(p[0]) += 1;", "if (*q) ; else (p[0]) = 1;",
                           "++(p[0]);", "p[0]--;", "p[0].x = 1;", "atomic_inc(&p[0]);",
                           "atomic_inc(p);", "q = p;", "p[0] OPERATION 1;",
                           "#define SET(to) to = 1\nSET(p[0]);", "#include \"set.h\"\nSET(p[0]);"})
    EXPECT_FALSE(is_input(body)) << body;
  EXPECT_TRUE(is_input("use(p);", "global const int* p"));
  EXPECT_FALSE(is_input("use(p);", "global int* const p"));
}

}  // namespace
}  // namespace stoker::tune
