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

  [[nodiscard]] std::size_t dimensions() const { return dimensions_; }
  /// Always three sizes: 1 in each dimension that was not given.
  [[nodiscard]] const std::array<std::size_t, 3>& sizes() const { return sizes_; }
  std::size_t operator[](std::size_t dimension) const { return sizes_.at(dimension); }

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
};

/// The shape of one work-group.
class Group : public Range {
 public:
  template <std::integral... Sizes>
  explicit Group(Sizes... sizes) : Range(sizes...) {}
  explicit Group(const Range& shape) : Range(shape) {}
};

}  // namespace stoker
