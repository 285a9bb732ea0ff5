#include "stoker/replay.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "expect_error.hpp"

namespace stoker {
namespace {

TEST(Replay, ABufferThatIsFreedAsAnotherIsAllocatedIsNotLiveWithIt) {
  using Trace = std::vector<RecordedAllocation>;
  EXPECT_EQ(replay_allocations(Trace{{0, 5, 1000}, {5, 9, 3000}}).peak_live_bytes, 3000);
  EXPECT_EQ(replay_allocations(Trace{{0, 6, 1000}, {5, 9, 3000}}).peak_live_bytes, 4000);
  EXPECT_TRUE(throws<InvalidArgument>(
      [] {
        return replay_allocations(Trace{{5, 4, 1000}});
      },
      {"freed before"}));
}

TEST(Replay, ASearchTriesEachMeasuredPointOnceAndRefusesABadTable) {
  const std::vector<Knob> knobs{{"X", {1, 2, 3, 4}}};
  const auto measured = [](const std::string& x, double seconds) {
    return Trial{{{{"X", x}}}, Outcome::ok, seconds};
  };
  std::vector<Trial> trials{measured("4", 2), measured("1", 1), measured("2", 3)};
  std::vector<std::size_t> tried = replay_search(knobs, trials, 10);
  std::ranges::sort(tried);
  EXPECT_EQ(tried, (std::vector<std::size_t>{0, 1, 2}));
  EXPECT_EQ(replay_search(knobs, trials, 2).size(), 2);

  const auto is_refused = [&](const Trial& last, std::string_view cause) {
    trials.back() = last;
    return throws<InvalidArgument>([&] { return replay_search(knobs, trials, 10); }, {cause});
  };
  EXPECT_TRUE(is_refused(measured("1", 5), "measured twice"));
  EXPECT_TRUE(is_refused(measured("7", 5), "none of the values of X"));
  EXPECT_TRUE(is_refused(measured("2", 0), "above zero"));
}

TEST(Expressions, AreEvaluatedInOneConfigurationOfASpace) {
  const Space space{{{"X", {1, 8}}, {"Y", {0, -3}}}, {"X > 1"}};
  const Configuration usual = default_configuration(space);
  EXPECT_EQ(usual.text(), "X=8 Y=0");
  EXPECT_EQ(evaluate_expression("X * 4 - Y", space, {{{"X", "8"}, {"Y", "-3"}}}), 35);
  EXPECT_EQ(evaluate_expression("X / Y", space, usual), std::nullopt);
  EXPECT_TRUE(throws<InvalidArgument>([&] { return evaluate_expression("Z", space, usual); },
                                      {"Z is not one of"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { return evaluate_expression("X", space, {}); },
                                      {"none of the values of X"}));
}

}  // namespace
}  // namespace stoker
