#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "stoker/numbers.hpp"

namespace stoker::algorithm {

/// Bins of one width, as kernels/histogram.cl takes them. The edges are those of numpy.histogram.
/// A kernel finds most values' bins by a product, and searches the edges only where the product's
/// rounding could mislead it. `margin` says where that is, and is negative if it is nowhere.
struct EvenBins {
  /// `low` and `high` are finite, and `low` is less.
  EvenBins(NumberType type, double low, double high, std::size_t count);

  /// The least value of the type in each bin. Bins above the type's range are left out, and there
  /// are none if no value of the type would be counted.
  std::vector<long double> edges;
  long double highest = 0;  ///< the greatest value of the type that is counted
  NumberType real;          ///< the type of the product, and of these three
  double scale = 0;
  double shift = 0;
  double margin = -1;
};

/// The same, kept for the next call: working out a few hundred takes longer than a short histogram.
std::shared_ptr<const EvenBins> even_bins(NumberType type, double low, double high,
                                          std::size_t count);

}  // namespace stoker::algorithm
