#include "tune/points.hpp"

#include <fmt/format.h>

#include "stoker/error.hpp"
#include "tune/constrained_space.hpp"

namespace stoker {
namespace tune {

PointFinder::PointFinder(std::span<const Knob> knobs) : knobs_(knobs) {
  for (const Knob& knob : knobs) {
    auto& indices = indices_.emplace_back();
    for (std::uint32_t at = 0; at < knob.values.size(); ++at) indices.emplace(knob.values[at], at);
  }
}

Point PointFinder::point(const Configuration& configuration) const {
  Point point;
  for (std::size_t at = 0; at < knobs_.size(); ++at) {
    const auto value = configuration.values.find(knobs_[at].name);
    if (value == configuration.values.end() || !indices_[at].contains(value->second)) {
      throw InvalidArgument(fmt::format("the configuration '{}' has none of the values of {}",
                                        configuration.text(), knobs_[at].name));
    }
    point.push_back(indices_[at].at(value->second));
  }
  return point;
}

}  // namespace tune

Configuration default_configuration(const Space& space) {
  const tune::ConstrainedSpace constrained(space);
  return constrained.configuration(constrained.default_point());
}

std::optional<std::int64_t> evaluate_expression(const std::string& expression, const Space& space,
                                                const Configuration& configuration) {
  tune::Formula formula(expression, space.knobs);
  return formula.at(tune::PointFinder(space.knobs).point(configuration));
}

}  // namespace stoker
