#include "tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace stoker::tune {
namespace {

constexpr std::size_t kFirstPool = 4096;
constexpr std::size_t kLargestPool = 16384;
constexpr std::size_t kRandomStarts = 12;
/// The model keeps this many points and learns from fewer, which bounds the cost of a step.
constexpr std::size_t kMostModelled = 320;
constexpr std::size_t kMostLearned = 128;
/// The neighbours of a point join the pool if it is among this many best so far.
constexpr std::size_t kLeaders = 5;
/// Real spaces have narrow peaks, which a smooth model is too sure are not there.
constexpr double kCuriosity = 1.4;

double expected_gain(double gain, double deviation) {
  const double z = gain / deviation;
  return gain * std::erfc(-z / std::numbers::sqrt2) / 2 +
         deviation * std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// Up to `count` of `ranked`: the first two thirds, and a random choice of the rest.
std::vector<std::size_t> best_and_some(std::vector<std::size_t> ranked, std::size_t count,
                                       Random& random) {
  if (ranked.size() <= count) return ranked;
  std::shuffle(ranked.begin() + static_cast<std::ptrdiff_t>(2 * count / 3), ranked.end(), random);
  ranked.resize(count);
  return ranked;
}

}  // namespace

Search::Search(Domain& domain, std::uint64_t seed)
    : domain_(domain), random_(seed), model_(domain), relearn_at_(kRandomStarts) {
  widen_pool(kFirstPool);
}

std::size_t Search::place_of(const Point& point) {
  const auto [found, added] = places_.try_emplace(point, entries_.size());
  if (added) {
    entries_.emplace_back();
    model_.add_to_pool(point);
  }
  return found->second;
}

void Search::widen_pool(std::size_t by) {
  for (const std::size_t wanted = entries_.size() + by; entries_.size() < wanted;) {
    const std::optional<Point> point = domain_.draw(random_);
    if (!point) return;
    place_of(*point);
  }
}

void Search::add_neighbours(const Point& point) {
  const auto add = [&](const Point& other) {
    if (entries_.size() < kLargestPool && !places_.contains(other) && domain_.contains(other))
      place_of(other);
  };
  const auto change = [&](Point& other, std::size_t parameter) {
    other[parameter] = static_cast<std::uint32_t>(random_() % domain_.values[parameter].size());
  };
  constexpr std::uint32_t kReach = 16;
  for (std::size_t parameter = 0; parameter < point.size(); ++parameter) {
    Point other = point;
    std::uint32_t& value = other[parameter];
    const std::size_t end =
        std::min<std::size_t>(value + kReach + 1, domain_.values[parameter].size());
    for (value -= std::min(value, kReach); value < end; ++value) add(other);
  }
  // Constraints often tie parameters together, so that one cannot change alone.
  constexpr int kJumps = 128;
  for (int jump = 0; jump < kJumps; ++jump) {
    Point other = point;
    for (int count = 0; count < 2 + jump % 2; ++count) change(other, random_() % point.size());
    add(other);
  }
}

std::vector<double> Search::scores(std::span<const std::size_t> places) const {
  const std::optional<double> best = entries_[told_.front()].seconds;
  std::vector<double> scores;
  for (const std::size_t place : places) {
    const std::optional<double> seconds = entries_[place].seconds;
    // Speed, not time: how slow the slow ones are tells nothing about the best.
    scores.push_back(seconds ? *best / *seconds : 0);
  }
  const double mean =
      std::reduce(scores.begin(), scores.end()) / static_cast<double>(scores.size());
  for (double& score : scores) score -= mean;
  return scores;
}

void Search::relearn() {
  const std::vector<std::size_t> sample = best_and_some(told_, kMostLearned, random_);
  std::vector<Point> points;
  points.reserve(sample.size());
  for (const std::size_t place : sample) points.push_back(model_.pool()[place]);
  model_.similarity.learn(points, scores(sample));
  model_.forget_tried();
  for (const std::size_t place : best_and_some(told_, kMostModelled, random_))
    model_.add_tried(place);
  for (const std::size_t place : out_) model_.add_tried(place);
  relearn_at_ = told_.size() + std::clamp<std::size_t>(told_.size() / 6, 4, 100);
}

std::size_t Search::most_promising() const {
  const std::vector<double> known =
      scores(std::span(model_.tried()).first(model_.tried().size() - out_.size()));
  const double best = std::ranges::max(known);
  const Model::Forecast forecast = model_.forecast(known);
  std::size_t choice = 0;
  double most = -1;
  for (std::size_t place = 0; place < entries_.size(); ++place) {
    if (entries_[place].taken) continue;
    const double gain =
        expected_gain(forecast.means[place] - best, kCuriosity * forecast.deviations[place]);
    if (gain > most) std::tie(most, choice) = std::pair(gain, place);
  }
  return choice;
}

std::optional<Point> Search::next() {
  const auto is_free = [](const Entry& entry) { return !entry.taken; };
  constexpr std::size_t kLeastChoice = 256;
  if (told_.size() + out_.size() + kLeastChoice > entries_.size()) widen_pool(kLeastChoice);
  auto place = static_cast<std::size_t>(std::ranges::find_if(entries_, is_free) - entries_.begin());
  if (place == entries_.size()) return std::nullopt;
  if (told_.size() >= kRandomStarts && entries_[told_.front()].seconds) {
    if (told_.size() >= relearn_at_) relearn();
    place = most_promising();
    model_.add_tried(place);
  }
  entries_[place].taken = true;
  out_.push_back(place);
  return model_.pool()[place];
}

void Search::tell(const Point& point, std::optional<double> seconds) {
  const std::size_t place = place_of(point);
  if (out_.empty()) {
    relearn_at_ = 0;
  } else {
    out_.pop_front();
  }
  entries_[place] = {true, seconds};
  const auto time_of = [&](std::size_t at) { return entries_[at].seconds.value_or(HUGE_VAL); };
  const auto rank = std::ranges::upper_bound(told_, time_of(place), {}, time_of);
  const bool leads = seconds && static_cast<std::size_t>(rank - told_.begin()) < kLeaders;
  told_.insert(rank, place);
  if (leads) add_neighbours(point);
}

}  // namespace stoker::tune
