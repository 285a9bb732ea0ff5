#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tune/groups.hpp"

namespace stoker::tune {

/// Decides which groups are worth a timed launch: a few far apart, then a climb from the best, then
/// the leaders again. It takes at most 38 launches, and their times may come late.
class GroupSearch {
 public:
  /// `warms_up` says that a group's first launch may include compiling it.
  GroupSearch(const Groups& groups, bool warms_up);

  /// Empty if it is finished, or must first hear the times that are still out.
  std::optional<Shape> next();
  /// A group that `next` did not give is a result from an earlier process.
  void tell(const Shape& group, double seconds_per_item);

  [[nodiscard]] Shape best() const { return candidates_[leader()].group; }
  /// Seconds an item, or 0 before the first time.
  [[nodiscard]] double best_seconds() const { return candidates_[leader()].seconds; }
  [[nodiscard]] double guess_seconds() const { return candidates_[0].seconds; }
  [[nodiscard]] bool is_waiting() const;
  [[nodiscard]] std::size_t launches() const;

 private:
  struct Tried {
    Shape group;
    std::size_t launches = 0;
    std::size_t times = 0;
    double seconds = 0;  ///< the least so far: noise only ever adds time
  };

  [[nodiscard]] std::size_t leader() const;
  Tried* candidate_to_launch();
  Tried* find(const Shape& group);

  Groups groups_;
  std::size_t launches_to_judge_;
  std::vector<Tried> candidates_;  ///< the guess comes first
};

}  // namespace stoker::tune
