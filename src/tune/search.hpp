#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "tune/model.hpp"

namespace stoker::tune {

/// Bayesian optimisation over a pool of a few thousand random points, which the neighbours of good
/// ones join. The same seed and times give the same points.
class Search {
 public:
  /// `domain` must outlive it.
  Search(Domain& domain, std::uint64_t seed);

  /// A point that has been neither given nor told; empty if none is left. Several may be out at
  /// once, and must then be told in the order in which they were given.
  std::optional<Point> next();
  /// Without a time, it failed. A point that `next` did not give may be told while none is out.
  void tell(const Point& point, std::optional<double> seconds);

 private:
  struct Entry {
    bool taken = false;
    std::optional<double> seconds{};
  };

  std::size_t place_of(const Point& point);
  void widen_pool(std::size_t by);
  void add_neighbours(const Point& point);
  /// Of points that have been told. Higher is better.
  [[nodiscard]] std::vector<double> scores(std::span<const std::size_t> places) const;
  void relearn();
  [[nodiscard]] std::size_t most_promising() const;

  Domain& domain_;
  Random random_;
  Model model_;
  std::map<Point, std::size_t> places_;
  std::vector<Entry> entries_;     ///< one for each point of the pool
  std::vector<std::size_t> told_;  ///< places, fastest first
  std::deque<std::size_t> out_;
  std::size_t relearn_at_;
};

}  // namespace stoker::tune
