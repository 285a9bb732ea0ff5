#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "stoker/space.hpp"
#include "tune/domain.hpp"

namespace stoker::tune {

/// Turns configurations into points, without regard to any constraint.
class PointFinder {
 public:
  /// `knobs` must outlive it.
  explicit PointFinder(std::span<const Knob> knobs);

  /// Throws InvalidArgument unless the configuration gives each knob one of its values.
  [[nodiscard]] Point point(const Configuration& configuration) const;

 private:
  std::span<const Knob> knobs_;
  std::vector<std::map<std::string, std::uint32_t>> indices_;  ///< of each knob's values
};

}  // namespace stoker::tune
