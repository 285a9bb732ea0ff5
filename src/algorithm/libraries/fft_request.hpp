#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "stoker/fft.hpp"

namespace stoker::algorithm::libraries {

/// A call of one of the functions in fft.hpp, with NumPy's defaults filled in.
struct FftRequest {
  /// Throws InvalidArgument, which names the function and the argument.
  FftRequest(std::string_view function, const fft::Shape& shape, const fft::Options& options);

  struct Axis {
    std::size_t index;
    std::size_t length;  ///< of the signal
  };

  bool is_inverse = false;
  bool is_real = false;
  /// In the order of the array, except that the axis which a real transform halves comes last.
  std::vector<Axis> axes;
  fft::Shape input;
  fft::Shape result;
  double factor = 1;  ///< by which the plain sums are multiplied
};

/// Of an array with these sizes. Throws InvalidArgument if no memory could hold so many.
std::size_t element_count(std::string_view function, std::span<const std::size_t> sizes);

}  // namespace stoker::algorithm::libraries
