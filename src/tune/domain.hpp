#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace stoker::tune {

/// For each parameter, the index of its value.
using Point = std::vector<std::uint32_t>;
using Random = std::mt19937_64;

/// The points that a search may try. It knows nothing of their times.
class Domain {
 public:
  virtual ~Domain() = default;
  [[nodiscard]] virtual bool contains(const Point& point) = 0;
  /// A random point, which may have been drawn before. Empty once no new one is likely.
  virtual std::optional<Point> draw(Random& random) = 0;

  std::vector<std::vector<std::string>> values;  ///< of each parameter
};

inline std::optional<Point> take_random(std::vector<Point>& points, Random& random) {
  if (points.empty()) return std::nullopt;
  std::swap(points[random() % points.size()], points.back());
  Point point = std::move(points.back());
  points.pop_back();
  return point;
}

}  // namespace stoker::tune
