#pragma once

#include <cstddef>
#include <optional>

#include "stoker/error.hpp"
#include "stoker/numbers.hpp"

namespace stoker {

/// The parts of its input that an algorithm treats each by itself. By default the whole is one.
class Segments {
 public:
  Segments() = default;

  /// `count` rows of one length.
  static Segments rows(std::size_t count) { return {count, std::nullopt}; }
  /// Segment s runs from `offsets[s]` up to `offsets[s + 1]`, as a row of a CSR matrix does. The
  /// offsets are integers of 32 or 64 bits, on the device.
  static Segments at(const Numbers& offsets) {
    if (offsets.size() == 0)
      throw InvalidArgument(
          "`offsets` is empty, but needs one more element than there are segments");
    return {offsets.size() - 1, offsets};
  }

  /// The number of segments.
  [[nodiscard]] std::size_t count() const { return count_; }
  /// The offsets that `at` was given, or nothing for rows.
  [[nodiscard]] const std::optional<Numbers>& offsets() const { return offsets_; }

 private:
  Segments(std::size_t count, const std::optional<Numbers>& offsets)
      : count_(count), offsets_(offsets) {}

  std::size_t count_ = 1;
  std::optional<Numbers> offsets_;
};

}  // namespace stoker
