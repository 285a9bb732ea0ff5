#include <bit>
#include <cmath>
#include <random>
#include <span>

#include "conformance/suite.hpp"

namespace {

/// The documented order: the largest power of two of the values, and then the rest.
template <class T, class Combine>
T in_group_order(std::span<const T> values, const Combine& combine) {
  if (values.size() == 1) return values[0];
  const std::size_t split = std::bit_floor(values.size() - 1);
  return combine(in_group_order(values.first(split), combine),
                 in_group_order(values.subspan(split), combine));
}

/// Integers of all sizes, whose sums wrap; or floats of many sizes, whose sums show their order.
template <class T>
std::vector<T> values_for_groups(std::size_t count) {
  std::mt19937_64 random(count);
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(random());
    } else {
      value = std::ldexp(std::normal_distribution<T>()(random), static_cast<int>(random() % 8));
    }
  }
  return values;
}

template <class T>
class GroupCheck {
 public:
  GroupCheck(const stoker::Queue& queue, const stoker::Group& group, std::vector<T> in = {},
             T factor = std::is_integral_v<T> ? T{1} : static_cast<T>(1.1))
      : queue_(queue),
        group_(group),
        items_(group[0] * group[1] * group[2]),
        in_(in.empty() ? values_for_groups<T>(2 * items_) : std::move(in)),
        factor_(factor) {
    for (const T value : in_) values_.push_back(value * factor);
  }

  void sums(const stoker::Kernel& kernel) const {
    const auto add = [](T a, T b) {
      if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
      } else {
        return a + b;
      }
    };
    expect(kernel, add, 0);
  }

  void every_operation(const stoker::Program& built, const std::string& type) const {
    using Limits = std::numeric_limits<T>;
    const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const T lowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    sums(built.kernel("add_" + type));
    expect(
        built.kernel("min_" + type), [](T a, T b) { return std::isnan(a) ? b : std::min(a, b); },
        highest);
    expect(
        built.kernel("max_" + type), [](T a, T b) { return std::isnan(a) ? b : std::max(a, b); },
        lowest);
  }

 private:
  void expect(const stoker::Kernel& kernel, T (*combine)(T, T), T of_none) const {
    const auto out = queue_.allocate<T>(3 * in_.size());
    queue_.launch(kernel, {in_.size() / items_ * group_[0], group_[1], group_[2]}, group_,
                  queue_.upload(in_), factor_, out, stoker::Local{items_ * sizeof(T)});
    const std::vector<T> got = queue_.download(out);
    auto next = got.begin();
    for (std::size_t item = 0; item < in_.size(); ++item) {
      const std::size_t place = item % items_;
      for (const std::size_t count : {items_, place + 1, place}) {
        const std::span<const T> taken(&values_[item - place], count);
        const T expected = count == 0 ? of_none : in_group_order(taken, combine);
        const T one = *next++;
        ASSERT_TRUE((one == expected && std::signbit(one) == std::signbit(expected)) ||
                    (std::isnan(one) && std::isnan(expected)))
            << kernel.name() << " in " << group_[0] << "x" << group_[1] << "x" << group_[2]
            << ": item " << item << " has " << one << " for " << count << ", not " << expected;
      }
    }
  }

  const stoker::Queue& queue_;
  stoker::Group group_;
  std::size_t items_;
  std::vector<T> in_;
  T factor_;
  std::vector<T> values_;
};

TEST_F(Conformance, GroupSumsKeepOneOrderAtAnySubGroupWidth) {
  using stoker::Group;
  const stoker::Kernel add = program("groups.cl").kernel("add_float");
  for (const Group& group : {Group{1}, Group{7}, Group{24}, Group{64}, Group{67}, Group{192},
                             Group{256}, Group{16, 4}, Group{3, 5, 2}, Group{1024}}) {
    if (group[0] * group[1] * group[2] <= (is_simulated() ? 100 : add.max_group_size()))
      GroupCheck<float>(queue, group).sums(add);
  }
}

template <class T>
void expect_every_group_function(const stoker::Queue& queue, const stoker::Program& built,
                                 const std::string& type) {
  // Three sub-groups where there are any, so that their totals are no power of two either.
  const std::size_t width = queue.device().info().sub_group_size;
  const GroupCheck<T> check(queue, stoker::Group{width == 1 ? 21 : 3 * width});
  check.every_operation(built, type);
}

TEST_F(Conformance, GroupFunctionsTakeEveryTypeAtAnySubGroupWidth) {
  const stoker::Program built = program("groups.cl");
  expect_every_group_function<std::int32_t>(queue, built, "int");
  expect_every_group_function<std::uint32_t>(queue, built, "uint");
  expect_every_group_function<std::int64_t>(queue, built, "long");
  expect_every_group_function<std::uint64_t>(queue, built, "ulong");
  expect_every_group_function<float>(queue, built, "float");
  if (device.info().has_double) expect_every_group_function<double>(queue, built, "double");
}

TEST_F(Conformance, GroupFunctionsKeepNanAndZerosAtAnySubGroupWidth) {
  const stoker::Program built = program("groups.cl");
  std::vector<float> in(4 * 64, -0.0F);
  std::fill_n(in.begin(), 64 + 35, NAN);
  for (std::size_t at = 64 + 35; at < 3 * 64; ++at)
    in[at] = std::array{0.0F, NAN, -0.0F, 0.0F, -0.0F}.at(at % 5);
  const GroupCheck<float> check(queue, stoker::Group{64}, in, 1);
  check.every_operation(built, "float");
}

TEST_F(Conformance, GroupFunctionsRunInALoopAtAnySubGroupWidth) {
  const auto in = values_for_groups<std::int32_t>(211);
  std::vector<std::int64_t> expected(in.size());
  std::exclusive_scan(in.begin(), in.end(), expected.begin(), std::int64_t{0});
  for (const std::size_t group : {37, 64}) {
    const auto out = zeros<std::int64_t>(in.size());
    queue.launch(program("groups.cl").kernel("long_scan"), {group}, stoker::Group{group},
                 queue.upload(in), static_cast<unsigned>(in.size()), out);
    EXPECT_EQ(queue.download(out), expected) << "in a group of " << group;
  }
}

TEST_F(Conformance, AGroupFunctionNeedsAGroupAndAScratchOfItsOwnTypes) {
  const auto summing_in = [&](const std::string& type) {
    return device.kernel("kernel void sum(global int* out) { local " + type +
                             " scratch[8]; *out = stoker_group_reduce_add(1, scratch); }",
                         "sum");
  };
  EXPECT_TRUE(throws<stoker::BuildError>([&] { return summing_in("short"); }, {"32 or 64 bits"}));
  EXPECT_TRUE(throws<stoker::InvalidArgument>(
      [&] { queue.launch(summing_in("int"), {8}, zeros<int>(1)); }, {"give a group size"}));
}

}  // namespace
