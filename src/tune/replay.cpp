#include "stoker/replay.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "tune/points.hpp"
#include "tune/record.hpp"
#include "tune/search.hpp"

namespace stoker {
namespace {

/// The configurations that have been measured, without their times.
class MeasuredPoints : public tune::Domain {
 public:
  MeasuredPoints(std::span<const Knob> knobs, std::span<const Trial> measured) {
    for (const Knob& knob : knobs) values.push_back(knob.values);
    const tune::PointFinder finder(knobs);
    for (const Trial& trial : measured) {
      const auto refusal = [&](std::string_view reason) {
        return InvalidArgument(fmt::format("'{}' {}", trial.configuration.text(), reason));
      };
      if (trial.outcome == Outcome::ok && !(trial.seconds > 0 && std::isfinite(trial.seconds)))
        throw refusal("needs a time above zero");
      const tune::Point& point = undrawn_.emplace_back(finder.point(trial.configuration));
      if (!places_.try_emplace(point, places_.size()).second) throw refusal("is measured twice");
    }
  }

  bool contains(const tune::Point& point) override { return places_.contains(point); }
  std::optional<tune::Point> draw(tune::Random& random) override {
    return tune::take_random(undrawn_, random);
  }
  [[nodiscard]] std::size_t place_of(const tune::Point& point) const { return places_.at(point); }

 private:
  std::map<tune::Point, std::size_t> places_;
  std::vector<tune::Point> undrawn_;
};

}  // namespace

std::vector<std::size_t> replay_search(std::span<const Knob> knobs, std::span<const Trial> measured,
                                       std::size_t evaluations, std::uint64_t seed) {
  if (knobs.empty() || measured.empty())
    throw InvalidArgument("a replay needs a knob and a measurement at the least");
  MeasuredPoints points(knobs, measured);
  tune::Search search(points, seed);
  std::vector<std::size_t> tried;
  while (tried.size() < evaluations) {
    const std::optional<tune::Point> point = search.next();
    if (!point) break;
    tried.push_back(points.place_of(*point));
    search.tell(*point, tune::time_of(measured[tried.back()]));
  }
  return tried;
}

}  // namespace stoker
