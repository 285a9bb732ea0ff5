#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>

#include "stoker/error.hpp"

namespace stoker {

/// The items of a launch, in one to three dimensions.
class Range {
 public:
  template <std::integral... Sizes>
  Range(Sizes... sizes)  // NOLINT(google-explicit-constructor): written as {n} in a launch
      : dimensions_(sizeof...(Sizes)) {
    static_assert(sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= 3, "give one to three sizes");
    std::size_t dimension = 0;
    ((sizes_[dimension++] = not_negative(sizes)), ...);
  }

  /// How many sizes it was given.
  [[nodiscard]] std::size_t dimensions() const { return dimensions_; }
  /// Always three sizes: 1 in each dimension that was not given.
  [[nodiscard]] const std::array<std::size_t, 3>& sizes() const { return sizes_; }
  std::size_t operator[](std::size_t dimension) const { return sizes_.at(dimension); }

  /// The same items, with global ids that count from `first`: OpenCL's global offset.
  ///
  ///     queue.launch(blur, stoker::Range{width - 2, height - 2}.starting_at({1, 1}), in, out);
  [[nodiscard]] Range starting_at(const Range& first) const {
    if (first.dimensions_ != dimensions_)
      throw InvalidArgument("a range and its offset must have the same number of dimensions");
    Range moved = *this;
    for (std::size_t dimension = 0; dimension < dimensions_; ++dimension)
      moved.offset_[dimension] = first.sizes_[dimension];
    return moved;
  }
  /// The first item's global id: zeros, unless the range came from `starting_at`.
  [[nodiscard]] const std::array<std::size_t, 3>& offset() const { return offset_; }

 private:
  template <class Size>
  static std::size_t not_negative(Size size) {
    if constexpr (std::is_signed_v<Size>) {
      if (size < 0) throw InvalidArgument("a range or group has a negative size");
    }
    return static_cast<std::size_t>(size);
  }

  std::array<std::size_t, 3> sizes_{1, 1, 1};
  std::size_t dimensions_;
  std::array<std::size_t, 3> offset_{};
};

/// The shape of one work-group.
class Group : public Range {
 public:
  template <std::integral... Sizes>
  explicit Group(Sizes... sizes) : Range(sizes...) {}
  explicit Group(const Range& shape) : Range(shape) {}
};

}  // namespace stoker
