#include "tune/search.hpp"

#include <fmt/format.h>

#include <set>

#include "expect_error.hpp"
#include "own_store.hpp"
#include "property.hpp"
#include "tune/search_loop.hpp"

namespace stoker::tune {
namespace {

/// Knobs K0, K1, ... with the values 0 to 9.
Space digits(int count, std::vector<std::string> constraints = {}) {
  Space space{{}, std::move(constraints)};
  for (int knob = 0; knob < count; ++knob)
    space.knobs.push_back({fmt::format("K{}", knob), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}});
  return space;
}

RC_GTEST_PROP(Formula, AgreesWithC, (std::int16_t a, std::int16_t b)) {
  const auto value = [&](const char* text) {
    return Formula(text, {{"A", {a}}, {"B", {b}}}).at({0, 0});
  };
  RC_ASSERT(value("A-B * 2 - -A") == a - b * 2 + a);
  RC_ASSERT(value("not A < B and (B > 0 or A == 0)") == (a >= b && (b > 0 || a == 0) ? 1 : 0));
  RC_ASSERT(value("A % B") == (b == 0 ? std::nullopt : std::optional<std::int64_t>(a % b)));
}

TEST(Space, AFaultIsNamed) {
  const auto refused = [](const Space& space, std::string_view cause) {
    return throws<InvalidArgument>([&] { return ConstrainedSpace(space); }, {cause});
  };
  EXPECT_TRUE(refused({}, "empty"));
  EXPECT_TRUE(refused(digits(2, {"K0 + K1 > 18"}), "empty"));
  EXPECT_TRUE(refused(digits(12, {"K3 > K11", "K11 > K3"}), "empty"));
  EXPECT_TRUE(refused(digits(2, {"K2 > 1"}), "K2 is not"));
  EXPECT_TRUE(refused(digits(2, {"1 < K0 < 5"}), "&&"));
  EXPECT_TRUE(refused(digits(2, {"K0 >"}), "K0 >"));
  EXPECT_TRUE(refused(digits(2, {std::string(100'000, '(')}), "cannot use"));
  EXPECT_TRUE(refused({{{"A", {1, 1}}}}, "twice"));
  EXPECT_TRUE(refused({{{"A B", {1}}}}, "macro"));
  EXPECT_TRUE(refused({{{"T", std::vector<std::string>{"float"}}}, {"T > 1"}}, "whole number"));
}

TEST(Search, VisitsEachPointOfASmallSpaceOnce) {
  ConstrainedSpace space(digits(2, {"K0 < K1"}));
  Search search(space, 1);
  std::set<Point> seen;
  while (const auto point = search.next()) {
    EXPECT_LT(point->at(0), point->at(1));
    ASSERT_TRUE(seen.insert(*point).second);
    search.tell(*point, point->at(0) == 3 ? std::nullopt : std::optional(point->at(1)));
  }
  EXPECT_EQ(seen.size(), 45U);
}

/// Takes 1 where every knob is 7, and fails where K1 is 2.
class Bowl : public Evaluator {
 public:
  void expect(std::span<const Configuration> /*configurations*/) override {}
  Trial evaluate(const Configuration& configuration, double /*to_beat*/) override {
    if (configuration["K1"] == 2) return {configuration, Outcome::build_failed};
    double seconds = 1;
    for (const auto& [name, text] : configuration.values)
      seconds += std::pow(configuration[name] - 7, 2) / 100;
    return {configuration, Outcome::ok, seconds};
  }
};

using SearchLoop = OwnStore;

TEST_F(SearchLoop, ATrillionPointsAreSearchedWithoutListingThem) {
  ConstrainedSpace space(digits(12, {"K0 == K5", "K2 + K3 + K4 > 20"}));
  Record record;
  Bowl bowl;
  run_search(record, space, bowl, {.evaluations = 150}, 1, {});
  EXPECT_EQ(record.trials.size(), 150U);
  for (const Trial& trial : record.trials) EXPECT_TRUE(space.point(trial.configuration));
  // The best of 150 random points takes about 1.3.
  EXPECT_LT(record.seconds, 1.1);
}

TEST_F(SearchLoop, AnInterruptedSearchGoesOnWithoutRepeats) {
  ConstrainedSpace space(digits(3));
  Record record;
  Bowl bowl;
  const auto interrupt = [&](const Trial& /*trial*/) {
    if (find(record.key) && record.trials.size() > 15) throw Error("interrupted");
  };
  EXPECT_THROW(run_search(record, space, bowl, {.evaluations = 900}, 1, interrupt), Error);
  record = find(record.key).value();
  const std::size_t before = record.trials.size();
  std::size_t after = 0;
  ConstrainedSpace again(digits(3));
  run_search(record, again, bowl, {before + 40}, 1, [&](const Trial& /*trial*/) { ++after; });
  EXPECT_EQ(after, 40U);
  std::set<std::string> distinct;
  for (const Trial& trial : record.trials) distinct.insert(trial.configuration.text());
  EXPECT_EQ(distinct.size(), before + 40);
  EXPECT_EQ(record.best.text(), "K0=7 K1=7 K2=7");
}

}  // namespace
}  // namespace stoker::tune
