#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "stoker/detail/element_layout.hpp"

namespace stoker::tune {

using Bytes = std::span<const char>;
using Layout = detail::ElementLayout;

/// One field of a buffer, through all its elements. A place is the offset of a number in bytes.
template <class Number>
struct Column {
  static constexpr bool kIsFloating = !std::is_integral_v<Number>;

  detail::Numbers field;
  std::size_t element_bytes;
  std::size_t elements;

  static Number read(Bytes bytes, std::size_t place) {
    Number value;
    std::memcpy(&value, &bytes[place], sizeof value);
    return value;
  }

  template <class Visit>
  void for_each_place(const Visit& visit) const {
    for (std::size_t element = 0; element < elements; ++element) {
      for (std::size_t lane = 0; lane < field.count; ++lane)
        visit(element * element_bytes + field.offset + lane * sizeof(Number));
    }
  }

  /// The mean size of its finite values, if they are floats.
  [[nodiscard]] double scale(Bytes bytes) const {
    double mean = 0;
    if constexpr (kIsFloating) {
      const double weight = 1 / static_cast<double>(elements * field.count);
      for_each_place([&](std::size_t place) {
        const double size = std::abs(static_cast<double>(read(bytes, place)));
        if (std::isfinite(size)) mean += size * weight;
      });
    }
    return mean;
  }

  /// Floats may differ by `tolerance` times the larger of the right value and `scale`.
  static bool matches(Number actual, Number right, double tolerance, double scale) {
    if constexpr (kIsFloating) {
      const auto is = static_cast<double>(actual);
      const auto should = static_cast<double>(right);
      return std::isfinite(should)
                 ? std::abs(is - should) <= tolerance * std::max(std::abs(should), scale)
                 : is == should || (std::isnan(is) && std::isnan(should));
    } else {
      return actual == right;
    }
  }
};

/// Calls `visit` with a Column of the right type for each field of a buffer of `bytes` bytes.
template <class Visit>
void for_each_column(const Layout& layout, std::size_t bytes, const Visit& visit) {
  using Kind = detail::Numbers::Kind;
  for (const detail::Numbers& field : layout.fields) {
    const auto as = [&]<class Number>(Number) {
      if (field.bytes == sizeof(Number))
        visit(Column<Number>{field, layout.bytes, bytes / layout.bytes});
    };
    const auto as_one_of = [&](auto... numbers) { (as(numbers), ...); };
    if (field.kind == Kind::floating) {
      as_one_of(_Float16{}, float{}, double{});
    } else if (field.kind == Kind::signed_integer) {
      as_one_of(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
    } else {
      as_one_of(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
    }
  }
}

}  // namespace stoker::tune
