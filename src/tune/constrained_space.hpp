#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "stoker/space.hpp"
#include "tune/formula.hpp"

namespace stoker::tune {

/// A Space as a search sees it. It is never enumerated: a point is drawn by giving knobs random
/// values, and backing up as soon as a constraint fails.
class ConstrainedSpace : public Domain {
 public:
  /// Throws InvalidArgument if the space is malformed or empty.
  explicit ConstrainedSpace(const Space& space);

  [[nodiscard]] bool contains(const Point& point) override;
  std::optional<Point> draw(Random& random) override;

  /// The first value of each knob or, if that breaks a constraint, the first point that does not.
  [[nodiscard]] const Point& default_point() const { return default_; }
  /// How many points it has, if they are few; otherwise the largest number.
  [[nodiscard]] std::size_t most_points() const { return most_points_; }
  [[nodiscard]] Configuration configuration(const Point& point) const;
  /// Empty if it is not in this space.
  std::optional<Point> point(const Configuration& configuration);

 private:
  /// A knob, and the constraints that can be judged once it and all before it have values.
  struct Step {
    std::size_t knob;
    std::vector<std::size_t> constraints{};
  };
  /// Knobs that constraints tie together. Each such part is drawn by itself.
  using Part = std::vector<Step>;

  void split_into_parts();
  /// Fills in the part's knobs from `step` on. Without `random`, takes values in their order.
  bool assign(const Part& part, std::size_t step, Point& point, Random* random);
  /// Every point, if they are few enough to list.
  void list_if_small();

  std::vector<std::string> names_;
  std::vector<Formula> constraints_;
  std::vector<Part> parts_;
  Point default_;
  std::optional<std::vector<Point>> listed_;  ///< those that have not been drawn
  std::size_t most_points_ = SIZE_MAX;
  std::set<Point> drawn_;
  std::size_t checks_left_ = 0;
  std::size_t checks_for_draws_ = 0;
};

}  // namespace stoker::tune
