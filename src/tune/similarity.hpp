#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tune/domain.hpp"

namespace stoker::tune {

/// How alike two points' times are expected to be: exp(-d), where d sums weighted differences of
/// traits. A value's traits are its identity, its place in order and the power of two that divides
/// it, since hardware favours multiples of its widths.
class Similarity {
 public:
  explicit Similarity(const Domain& domain);

  [[nodiscard]] double operator()(const Point& a, const Point& b) const;
  /// For each value of a parameter, its factor in the similarity to value `from`.
  [[nodiscard]] std::vector<float> factors(std::size_t parameter, std::size_t from) const;
  /// The share of a time's variance that no other point explains.
  [[nodiscard]] double noise() const;

  /// Moves the weights towards those that make `scores` likeliest.
  void learn(std::span<const Point> points, std::span<const double> scores);

 private:
  struct Trait {
    std::size_t parameter;
    std::vector<double> levels;  ///< of each value, from 0 to 1; empty for the identity
    double usual_log_weight;
    double weight;

    [[nodiscard]] double difference(std::size_t a, std::size_t b) const;
  };

  /// Of the log of the posterior, by the log of each weight, and last of the noise.
  [[nodiscard]] std::vector<double> gradient(std::span<const Point> points,
                                             std::span<const double> scores) const;

  std::vector<std::size_t> sizes_;
  std::vector<Trait> traits_;
  double log_noise_;
};

}  // namespace stoker::tune
