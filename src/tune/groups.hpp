#pragma once

#include <cstddef>
#include <vector>

#include "stoker/device_info.hpp"
#include "tune/record.hpp"

namespace stoker::tune {

/// The groups that one kernel may have for one range.
class Groups {
 public:
  /// `device` must outlive it.
  Groups(const Shape& items, std::size_t max_size, const DeviceInfo& device)
      : items_(items), max_size_(max_size), device_(device) {}

  /// A good one, without measuring.
  [[nodiscard]] Shape guess() const;
  /// One that divides the range, as near to the guess as may be.
  [[nodiscard]] Shape dividing() const;
  [[nodiscard]] bool allows(const Shape& group) const;
  /// A few that differ widely, the guess first.
  [[nodiscard]] std::vector<Shape> starts() const;
  /// Those a step away, the longest steps first.
  [[nodiscard]] std::vector<Shape> neighbours(const Shape& group) const;

 private:
  /// Spreads `size`, a power of two, over the dimensions, in rows of `width` as far as they allow.
  [[nodiscard]] Shape spread(std::size_t size, std::size_t width) const;
  [[nodiscard]] bool on_cpu() const { return device_.kind == DeviceKind::cpu; }

  Shape items_;
  std::size_t max_size_;
  const DeviceInfo& device_;
};

inline double count(const Shape& shape) {
  return static_cast<double>(shape[0]) * static_cast<double>(shape[1]) *
         static_cast<double>(shape[2]);
}

}  // namespace stoker::tune
