#include "tune/comparison.hpp"

#include <fmt/format.h>

namespace stoker::tune {
namespace {

bool is_same(Bytes actual, Bytes right) {
  return right.empty() || std::memcmp(actual.data(), right.data(), right.size()) == 0;
}

template <class Number>
std::string describe(const Column<Number>& column, std::size_t place, Bytes actual, Bytes right) {
  const auto spell = [&](Bytes bytes) {
    if constexpr (Column<Number>::kIsFloating) {
      return fmt::format("{:.9g}", static_cast<double>(column.read(bytes, place)));
    } else {
      return std::to_string(column.read(bytes, place));
    }
  };
  const std::string part =
      column.element_bytes == sizeof(Number)
          ? ""
          : fmt::format("the number at byte {} of ", place % column.element_bytes);
  return fmt::format("{}element {} is {}, not {}", part, place / column.element_bytes,
                     spell(actual), spell(right));
}

}  // namespace

Layout layout_of(const Checked& buffer) {
  const std::size_t bytes = buffer.float_bytes;
  if (bytes != 2 && bytes != 4 && bytes != 8) return buffer.layout;
  return {bytes, {{detail::Numbers::Kind::floating, bytes}}};
}

std::optional<std::string> find_difference(Bytes actual, Bytes right, const Layout& layout,
                                           double tolerance) {
  std::optional<std::string> found;
  if (is_same(actual, right)) return found;
  for_each_column(layout, right.size(), [&](const auto& column) {
    const double scale = column.scale(right);
    column.for_each_place([&](std::size_t place) {
      if (!found &&
          !column.matches(column.read(actual, place), column.read(right, place), tolerance, scale))
        found = describe(column, place, actual, right);
    });
  });
  return found;
}

std::optional<std::string> find_difference(Bytes actual, const Altered& start, Bytes expected,
                                           Bytes right, const Layout& layout, double tolerance) {
  std::optional<std::string> found;
  if (is_same(actual, expected)) return found;
  for_each_column(layout, right.size(), [&](const auto& column) {
    const double expected_scale = column.scale(expected);
    const double right_scale = column.scale(right);
    column.for_each_place([&](std::size_t place) {
      if (found || !start.places[place]) return;
      const auto is = column.read(actual, place);
      const auto should = column.read(expected, place);
      if (column.matches(is, should, tolerance, expected_scale)) return;
      const bool was_written = should != column.read(start.bytes, place);
      if (!was_written || !column.matches(is, column.read(right, place), tolerance, right_scale))
        found = describe(column, place, actual, expected);
    });
  });
  return found;
}

}  // namespace stoker::tune
