#include "tune/constrained_space.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "stoker/error.hpp"

namespace stoker::tune {
namespace {

/// Checks of a constraint, at about a microsecond each.
constexpr std::size_t kChecksToFindOne = 4'000'000;
constexpr std::size_t kChecksAtFirst = 200'000;
constexpr std::size_t kChecksForEachDraw = 2'000;
constexpr double kMostListed = 50'000;

void check_knob(const Knob& knob) {
  const auto is_word = [](char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (knob.name.empty() || std::isdigit(knob.name[0]) != 0 ||
      !std::ranges::all_of(knob.name, is_word)) {
    throw InvalidArgument(fmt::format("the parameter '{}' is not named as a macro is", knob.name));
  }
  if (knob.values.empty())
    throw InvalidArgument(fmt::format("the space is empty: {} has no values", knob.name));
  if (std::set(knob.values.begin(), knob.values.end()).size() != knob.values.size())
    throw InvalidArgument(fmt::format("the parameter {} has one value twice", knob.name));
}

}  // namespace

ConstrainedSpace::ConstrainedSpace(const Space& space)
    : default_(space.knobs.size()), checks_for_draws_(kChecksAtFirst) {
  if (space.knobs.empty()) throw InvalidArgument("the space is empty: it has no parameters");
  for (const Knob& knob : space.knobs) {
    check_knob(knob);
    if (std::ranges::find(names_, knob.name) != names_.end())
      throw InvalidArgument(fmt::format("the parameter {} is given twice", knob.name));
    names_.push_back(knob.name);
    values.push_back(knob.values);
  }
  for (const std::string& text : space.constraints) constraints_.emplace_back(text, space.knobs);
  split_into_parts();

  Random random;  // NOLINT(cert-msc51-cpp): the default point must always be the same
  for (const Part& part : parts_) {
    checks_left_ = kChecksToFindOne / 2;
    bool found = assign(part, 0, default_, nullptr);
    const bool proven = checks_left_ != 0;
    for (std::size_t tries = 0; !found && !proven && tries < 200; ++tries) {
      checks_left_ = kChecksToFindOne / 400;
      found = assign(part, 0, default_, &random);
    }
    if (found) continue;
    std::vector<std::string> texts;
    for (const Step& step : part) {
      for (const std::size_t index : step.constraints) texts.push_back(space.constraints[index]);
    }
    throw InvalidArgument(fmt::format("the space is empty: no values {}meet '{}'",
                                      proven ? "" : "among millions that were tried ",
                                      fmt::join(texts, "' and '")));
  }
  list_if_small();
}

void ConstrainedSpace::split_into_parts() {
  // Each knob takes the least label of those that it is tied to.
  std::vector<std::size_t> labels(names_.size());
  std::iota(labels.begin(), labels.end(), 0);
  for (const Formula& constraint : constraints_) {
    const std::vector<std::size_t> knobs = constraint.knobs();
    for (const std::size_t knob : knobs) {
      const auto [low, high] = std::minmax({labels[knob], labels[knobs[0]]});
      std::ranges::replace(labels, high, low);
    }
  }
  // Knobs come in the order of the narrowest constraints, which can then be judged early.
  std::vector<std::size_t> order(constraints_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t at) { return constraints_[at].knobs().size(); });
  parts_.resize(names_.size());
  const auto step_of = [&](std::size_t knob) {
    Part& part = parts_[labels[knob]];
    const auto step = std::ranges::find(part, knob, &Step::knob) - part.begin();
    if (step == std::ssize(part)) part.push_back({knob});
    return static_cast<std::size_t>(step);
  };
  for (const std::size_t index : order) {
    std::vector<std::size_t> knobs = constraints_[index].knobs();
    if (knobs.empty()) knobs.push_back(0);
    std::size_t last = 0;
    for (const std::size_t knob : knobs) last = std::max(last, step_of(knob));
    parts_[labels[knobs[0]]][last].constraints.push_back(index);
  }
  for (std::size_t knob = 0; knob < names_.size(); ++knob) step_of(knob);
}

bool ConstrainedSpace::assign(const Part& part, std::size_t step, Point& point, Random* random) {
  if (step == part.size()) return true;
  const auto& [knob, constraints] = part[step];
  const std::size_t count = values[knob].size();
  // A stride that shares no factor with the count visits each value once.
  std::size_t value = random == nullptr ? 0 : (*random)() % count;
  std::size_t stride = random == nullptr ? 1 : 1 + (*random)() % count;
  while (std::gcd(stride, count) != 1) ++stride;
  const auto holds = [&](std::size_t index) {
    checks_left_ -= std::min(checks_left_, constraints_[index].cost());
    return constraints_[index].at(point).value_or(0) != 0;
  };
  for (std::size_t tried = 0; tried < count; ++tried, value = (value + stride) % count) {
    point[knob] = static_cast<std::uint32_t>(value);
    if (std::ranges::all_of(constraints, holds) && assign(part, step + 1, point, random))
      return true;
    if (checks_left_ == 0) break;
  }
  return false;
}

void ConstrainedSpace::list_if_small() {
  double size = 1;
  for (const auto& choices : values) size *= static_cast<double>(choices.size());
  if (size > kMostListed) return;
  listed_.emplace();
  Point point(values.size());
  for (std::size_t carry = 0; carry < point.size();) {
    if (contains(point)) listed_->push_back(point);
    for (carry = 0; carry < point.size() && ++point[carry] == values[carry].size();)
      point[carry++] = 0;
  }
  most_points_ = listed_->size();
}

bool ConstrainedSpace::contains(const Point& point) {
  return std::ranges::all_of(constraints_,
                             [&](Formula& formula) { return formula.at(point).value_or(0) != 0; });
}

std::optional<Point> ConstrainedSpace::draw(Random& random) {
  if (listed_) return take_random(*listed_, random);
  // Where points are hard to find, the search makes do with a smaller pool.
  for (checks_for_draws_ += kChecksForEachDraw; checks_for_draws_ >= kChecksForEachDraw;) {
    Point point = default_;
    for (const Part& part : parts_) {
      // A part that is not found in time keeps its default values.
      const std::size_t allowed = checks_left_ = checks_for_draws_ / 2;
      if (Point drawn = point; assign(part, 0, drawn, &random)) point = std::move(drawn);
      checks_for_draws_ -= std::min(checks_for_draws_, allowed - checks_left_ + 1);
    }
    if (drawn_.insert(point).second) {
      checks_for_draws_ -= std::min(checks_for_draws_, kChecksForEachDraw * 9 / 10);
      return point;
    }
  }
  return std::nullopt;
}

Configuration ConstrainedSpace::configuration(const Point& point) const {
  Configuration configuration;
  for (std::size_t knob = 0; knob < point.size(); ++knob)
    configuration.values[names_[knob]] = values[knob][point[knob]];
  return configuration;
}

std::optional<Point> ConstrainedSpace::point(const Configuration& configuration) {
  Point point;
  for (std::size_t knob = 0; knob < names_.size(); ++knob) {
    const auto given = configuration.values.find(names_[knob]);
    if (given == configuration.values.end()) return std::nullopt;
    const auto value = std::ranges::find(values[knob], given->second);
    if (value == values[knob].end()) return std::nullopt;
    point.push_back(static_cast<std::uint32_t>(value - values[knob].begin()));
  }
  const bool fits = configuration.values.size() == point.size() && contains(point);
  return fits ? std::optional(point) : std::nullopt;
}

}  // namespace stoker::tune
