#pragma once

#include <cstddef>

#include "stoker/numbers.hpp"
#include "stoker/queue.hpp"

namespace stoker {

/// The sizes of a product, after any transposes.
struct MatmulShape {
  std::size_t rows;     ///< of the result, and of a
  std::size_t columns;  ///< of the result, and of b
  std::size_t inner;    ///< the columns of a, and the rows of b
  std::size_t batch = 1;
};

/// The transposes, the factors and the precision of a product.
struct MatmulOptions {
  bool transpose_a = false;  ///< a is stored as `inner` rows of `rows` elements
  bool transpose_b = false;  ///< b is stored as `columns` rows of `inner` elements
  double alpha = 1;
  double beta = 0;  ///< if it is 0, `out` is not read
  /// Lets tensor cores round floats to 11 significant bits, and add partial sums of halves in half
  /// precision. A device that gains nothing by that ignores it.
  bool reduced_precision = false;
};

/// out = alpha a b + beta out, for each of a batch of dense matrices in C order. The three hold the
/// same type: Half, float or double. If a or b holds just one matrix, it serves the whole batch.
///
///     const auto out = queue.allocate<float>(300 * 200);
///     stoker::matmul(queue, a, b, out, {.rows = 300, .columns = 200, .inner = 100});
///
/// The work is cuBLAS's or CLBlast's, so the result is accurate but its bits vary by device. The
/// call does not wait for the queue.
STOKER_API void matmul(const Queue& queue, const Numbers& a, const Numbers& b, const Numbers& out,
                       const MatmulShape& shape, const MatmulOptions& options = {});

}  // namespace stoker
