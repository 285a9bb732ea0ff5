#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tune/cholesky.hpp"
#include "tune/similarity.hpp"

namespace stoker::tune {

/// A Gaussian process over a pool of points. Which points are tried fixes all but its mean, so a
/// point can be taken into account before its score is known, and scores can be rescaled for free.
class Model {
 public:
  struct Forecast {
    std::vector<float> means;
    std::vector<float> deviations;
  };

  explicit Model(const Domain& domain) : similarity(domain) {}

  [[nodiscard]] const std::vector<Point>& pool() const { return pool_; }
  /// Places in the pool.
  [[nodiscard]] const std::vector<std::size_t>& tried() const { return tried_; }

  void add_to_pool(Point point);
  void add_tried(std::size_t place);
  /// Call after changing `similarity`.
  void forget_tried();
  /// For the whole pool, given the scores of the first tried points. Scores centre on zero.
  [[nodiscard]] Forecast forecast(std::vector<double> scores) const;

  Similarity similarity;

 private:
  [[nodiscard]] std::vector<double> likeness_to_tried(const Point& point) const;

  std::vector<Point> pool_;
  std::vector<std::size_t> tried_;
  Cholesky factor_;
  /// L⁻¹ times the similarities of the tried points to the pool: a row for each tried point.
  std::vector<std::vector<float>> projections_;
  std::vector<float> unexplained_;
};

}  // namespace stoker::tune
