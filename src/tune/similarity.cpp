#include "tune/similarity.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.hpp"
#include "tune/cholesky.hpp"

namespace stoker::tune {
namespace {

const double kUsualLogNoise = std::log(0.01);
/// How far, in logs, the weights are expected to stray from the usual ones.
constexpr double kSpread = 1.8;

/// Scales to run from 0 to 1. Empty if all are equal.
std::vector<double> normalised(std::vector<double> levels) {
  const auto [least, most] = std::ranges::minmax(levels);
  if (least == most) return {};
  for (double& level : levels) level = (level - least) / (most - least);
  return levels;
}

std::vector<double> places_in_order(const std::vector<std::string>& values) {
  std::vector<double> numbers;
  for (const std::string& value : values) {
    const auto number = parse_number<double>(value);
    if (!number || !std::isfinite(*number)) return {};
    numbers.push_back(*number);
  }
  std::vector<double> sorted = numbers;
  std::ranges::sort(sorted);
  for (double& number : numbers)
    number = static_cast<double>(std::ranges::lower_bound(sorted, number) - sorted.begin());
  return normalised(numbers);
}

std::vector<double> powers_of_two_in(const std::vector<std::string>& values) {
  std::vector<double> powers;
  for (const std::string& value : values) {
    const auto number = parse_number<std::uint64_t>(value);
    if (number.value_or(0) == 0) return {};
    powers.push_back(std::countr_zero(*number));
  }
  return normalised(powers);
}

/// The lower triangle of (L Lᵀ)⁻¹.
std::vector<std::vector<double>> inverse(const Cholesky& factor) {
  const std::size_t count = factor.rows.size();
  std::vector<std::vector<double>> columns(count, std::vector<double>(count));
  for (std::size_t i = 0; i < count; ++i) {
    columns[i][i] = 1;
    columns[i] = factor.solve(std::move(columns[i]));
  }
  std::vector<std::vector<double>> result(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      result[i].push_back(
          std::transform_reduce(&columns[i][i], columns[i].data() + count, &columns[j][i], 0.0));
    }
  }
  return result;
}

}  // namespace

double Similarity::Trait::difference(std::size_t a, std::size_t b) const {
  if (levels.empty()) return a == b ? 0 : 1;
  return std::abs(levels[a] - levels[b]);
}

Similarity::Similarity(const Domain& domain) : log_noise_(kUsualLogNoise) {
  const auto varying = static_cast<double>(
      std::ranges::count_if(domain.values, [](const auto& values) { return values.size() > 1; }));
  for (const std::vector<std::string>& values : domain.values) {
    const std::size_t parameter = sizes_.size();
    sizes_.push_back(values.size());
    const auto add = [&](std::vector<double> levels, double share) {
      const double weight = share * 3 / varying;
      traits_.push_back({parameter, std::move(levels), std::log(weight), weight});
    };
    if (values.size() < 2) continue;
    const std::vector<double> places = places_in_order(values);
    const bool is_ordered = values.size() > 2 && !places.empty();
    add({}, is_ordered ? 0.2 : 0.6);
    if (!is_ordered) continue;
    add(places, 1);
    const std::vector<double> powers = powers_of_two_in(values);
    if (!powers.empty() && powers != places) add(powers, 0.3);
  }
}

double Similarity::operator()(const Point& a, const Point& b) const {
  double distance = 0;
  for (const Trait& trait : traits_)
    distance += trait.weight * trait.difference(a[trait.parameter], b[trait.parameter]);
  return std::exp(-distance);
}

std::vector<float> Similarity::factors(std::size_t parameter, std::size_t from) const {
  std::vector<float> result(sizes_[parameter], 1);
  for (const Trait& trait : traits_) {
    for (std::size_t to = 0; trait.parameter == parameter && to < result.size(); ++to)
      result[to] *= static_cast<float>(std::exp(-trait.weight * trait.difference(from, to)));
  }
  return result;
}

double Similarity::noise() const { return std::exp(log_noise_); }

std::vector<double> Similarity::gradient(std::span<const Point> points,
                                         std::span<const double> scores) const {
  const std::size_t count = points.size();
  std::vector<std::vector<double>> alike(count);
  Cholesky factor;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < i; ++j) alike[i].push_back((*this)(points[i], points[j]));
    alike[i].push_back(1 + noise());
    factor.grow(alike[i]);
  }
  const auto precision = inverse(factor);
  std::vector<double> pull(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j)
      pull[i] += precision[std::max(i, j)][std::min(i, j)] * scores[j];
  }
  // The scores' own variance is set to its likeliest value.
  const double variance =
      std::max(std::inner_product(pull.begin(), pull.end(), scores.begin(), 0.0), 1e-12) /
      static_cast<double>(count);

  std::vector<double> slopes(traits_.size() + 1);
  for (std::size_t i = 0; i < count; ++i) {
    slopes.back() += noise() * (pull[i] * pull[i] / variance - precision[i][i]) / 2;
    for (std::size_t j = 0; j < i; ++j) {
      const double surprise = (pull[i] * pull[j] / variance - precision[i][j]) * alike[i][j];
      for (std::size_t t = 0; t < traits_.size(); ++t) {
        const Trait& trait = traits_[t];
        slopes[t] -= surprise * trait.weight *
                     trait.difference(points[i][trait.parameter], points[j][trait.parameter]);
      }
    }
  }
  for (std::size_t t = 0; t < traits_.size(); ++t)
    slopes[t] -= (std::log(traits_[t].weight) - traits_[t].usual_log_weight) / (kSpread * kSpread);
  slopes.back() -= (log_noise_ - kUsualLogNoise) / (kSpread * kSpread);
  return slopes;
}

void Similarity::learn(std::span<const Point> points, std::span<const double> scores) {
  // Resilient propagation: a step grows while its slope keeps its sign, and shrinks when it turns.
  constexpr int kRounds = 8;
  std::vector<double> steps(traits_.size() + 1, 0.2);
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<double> slopes = gradient(points, scores);
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (round != 0) steps[at] *= steps[at] * slopes[at] > 0 ? 1.2 : 0.5;
      steps[at] = std::copysign(steps[at], slopes[at]);
      if (at < traits_.size()) traits_[at].weight *= std::exp(steps[at]);
    }
    log_noise_ += steps.back();
  }
}

}  // namespace stoker::tune
