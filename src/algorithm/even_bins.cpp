#include "algorithm/even_bins.hpp"

#include <algorithm>
#include <cmath>

#include "algorithm/conversion.hpp"
#include "algorithm/remembered.hpp"

namespace stoker::algorithm {
namespace {

/// `a * b + c` in two roundings, as the kernels and NumPy have it, whatever the compiler would
/// fuse.
template <class Real>
Real multiply_then_add(Real a, Real b, Real c) {
  const volatile Real product = a * b;
  return product + c;
}

/// Repeats the kernel's arithmetic at both sides of every edge. That arithmetic never falls as the
/// value rises, so no value is further on the wrong side of a whole number than one of these.
template <class Real>
double margin_of(const EvenBins& bins, NumberType type) {
  const long double lowest = bins.edges.front();
  const auto place_of = [&](long double value) {
    const Real distance = is_floating(type) ? static_cast<Real>(value) - static_cast<Real>(lowest)
                                            : static_cast<Real>(value - lowest);
    return static_cast<double>(
        multiply_then_add(distance, static_cast<Real>(bins.scale), static_cast<Real>(bins.shift)));
  };
  // With this margin every value is searched for. A device may take a denormal for zero.
  constexpr double kEverywhere = 1;
  if (!std::isnormal(static_cast<Real>(bins.scale)) || !(place_of(bins.highest) < 0x1p31))
    return kEverywhere;
  double margin = -1;
  for (std::size_t bin = 1; bin < bins.edges.size(); ++bin) {
    const long double edge = bins.edges[bin];
    const auto whole = static_cast<double>(bin);
    if (place_of(edge) < whole) margin = std::max(margin, whole - place_of(edge));
    if (edge == lowest) continue;
    const long double below =
        is_floating(type) ? std::nextafter(static_cast<Real>(edge), -static_cast<Real>(INFINITY))
                          : edge - 1;
    if (place_of(below) >= whole) margin = std::max(margin, place_of(below) - whole);
  }
  return margin;
}

}  // namespace

EvenBins::EvenBins(NumberType type, double low, double high, std::size_t count)
    : real(type == NumberType::float64 ? type : NumberType::float32) {
  const bool holds_floats = is_floating(type);
  const double width = (high - low) / static_cast<double>(count);
  highest = holds_floats ? value_of(number_of(high, type))
                         : std::min<long double>(std::floor(high), highest_of(type));
  edges.reserve(count);
  for (std::size_t bin = 0; bin < count; ++bin) {
    const double edge = multiply_then_add(static_cast<double>(bin), width, low);
    const long double least = holds_floats
                                  ? value_of(number_of(edge, type))
                                  : std::max<long double>(std::ceil(edge), lowest_of(type));
    if (least > highest) break;
    edges.push_back(least);
  }
  if (edges.empty()) return;

  scale = 1 / width;
  if (!holds_floats) {
    // Where the edges are whole numbers, half a unit keeps every value clear of them.
    const bool has_whole_edges = low == std::floor(low) && width == std::floor(width);
    shift = static_cast<double>(edges.front() - low + (has_whole_edges ? 0.5L : 0)) * scale;
  }
  margin =
      real == NumberType::float64 ? margin_of<double>(*this, type) : margin_of<float>(*this, type);
}

std::shared_ptr<const EvenBins> even_bins(NumberType type, double low, double high,
                                          std::size_t count) {
  constexpr std::size_t kMostKeptBins = 1024;
  static auto* const kept = new Remembered<std::shared_ptr<const EvenBins>>;
  const auto make = [&] { return std::make_shared<const EvenBins>(type, low, high, count); };
  return count > kMostKeptBins ? make() : kept->find_or_make(key_of(type, low, high, count), make);
}

}  // namespace stoker::algorithm
