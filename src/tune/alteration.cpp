#include "tune/alteration.hpp"

namespace stoker::tune {
namespace {

/// The least and the greatest of some finite values.
template <class Number>
struct Extent {
  void include(Number value) {
    if (!std::isfinite(static_cast<double>(value))) return;
    low = is_empty ? value : std::min(low, value);
    high = is_empty ? value : std::max(high, value);
    is_empty = false;
  }

  Number low{};
  Number high{};
  bool is_empty = true;
};

template <class Number>
Number other_integer(Number value, const Extent<Number>& extent, Reach reach) {
  const bool has_room = extent.low != extent.high;
  if (has_room ? value > extent.low : value > 0) return static_cast<Number>(value - 1);
  return has_room && reach == Reach::probe ? value : static_cast<Number>(value + 1);
}

/// It must lie well outside the tolerance, so the far end of the range is taken.
template <class Number>
Number other_float(Number value, const Extent<Number>& extent, double tolerance, double scale) {
  const auto distance = [&](Number to) {
    return std::abs(static_cast<double>(to) - static_cast<double>(value));
  };
  if (!std::isfinite(static_cast<double>(value))) return extent.high;
  const Number far = distance(extent.low) > distance(extent.high) ? extent.low : extent.high;
  if (!Column<Number>::matches(far, value, 4 * tolerance, scale)) return far;
  return static_cast<Number>(value == 0 ? 1 : static_cast<double>(value) / 4);
}

template <class Number>
bool alter_column(const Column<Number>& column, Bytes before, Bytes right, double tolerance,
                  Reach reach, Altered& altered) {
  Extent<Number> extent;
  bool is_cleared = reach == Reach::cleared_too;
  column.for_each_place([&](std::size_t place) {
    extent.include(column.read(before, place));
    extent.include(column.read(right, place));
    is_cleared &= std::memcmp(&before[place], &before[column.field.offset], sizeof(Number)) == 0;
  });
  const double scale = column.scale(right);
  bool has_changed = false;
  column.for_each_place([&](std::size_t place) {
    const Number value = column.read(before, place);
    if (!is_cleared && !column.matches(value, column.read(right, place), tolerance, scale)) return;
    Number other;
    if constexpr (Column<Number>::kIsFloating) {
      other = other_float(value, extent, tolerance, scale);
    } else {
      other = other_integer(value, extent, reach);
    }
    if (other == value) return;
    std::memcpy(&altered.bytes[place], &other, sizeof other);
    altered.places[place] = has_changed = true;
  });
  return has_changed;
}

}  // namespace

std::optional<Altered> alter(Bytes before, Bytes right, const Layout& layout, double tolerance,
                             Reach reach) {
  Altered altered{{before.begin(), before.end()}, std::vector<bool>(before.size())};
  bool has_changed = false;
  for_each_column(layout, before.size(), [&](const auto& column) {
    has_changed |= alter_column(column, before, right, tolerance, reach, altered);
  });
  return has_changed ? std::optional(std::move(altered)) : std::nullopt;
}

}  // namespace stoker::tune
