#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <memory>

#include "backend/backend.hpp"
#include "stoker/numbers.hpp"

/// The abilities that a back end takes from a library of its field, such as cuBLAS. A method with a
/// `native` parameter is called only inside Queue::submit_native, and puts its work on that queue.
/// No size is 0, every operand is dense and in C order, and nothing waits for the queue.
namespace stoker::backend {

/// `batch` times c = alpha a b + beta c. If `beta` is 0, c is not read.
struct Product {
  NumberType type;
  std::size_t rows;     ///< of c
  std::size_t columns;  ///< of c
  std::size_t inner;
  std::size_t batch;
  std::size_t a_stride;  ///< elements from one matrix to the next, or 0 if one serves the batch
  std::size_t b_stride;
  bool transpose_a;
  bool transpose_b;
  double alpha;
  double beta;
  bool reduced_precision;
};

struct ProductOperands {
  Place a;
  Place b;
  Place c;
  Place workspace;
  std::size_t workspace_bytes;
};

class MatrixProducts {
 public:
  virtual ~MatrixProducts() = default;
  /// Whether it takes float16, and adds in float32. Every one takes float32 and float64.
  [[nodiscard]] virtual bool takes_half() const = 0;
  /// Throws InvalidArgument for a product that the library cannot compute.
  virtual std::size_t workspace_bytes(const Product& product) = 0;
  virtual void multiply(void* native, const Product& product, const ProductOperands& operands) = 0;
};

/// `batch` Fourier transforms, none of which is scaled.
struct Transform {
  NumberType type;  ///< float32 or float64, of a real number or of each part of a complex one
  bool is_inverse;
  /// The input is real, or for an inverse the output is. The other side then has only the first
  /// n / 2 + 1 frequencies of the last axis.
  bool is_real;
  std::size_t rank;
  std::array<std::size_t, 3> lengths;  ///< the first `rank`, each 2 or more, the fastest last
  std::size_t batch;

  auto operator<=>(const Transform&) const = default;
};

/// Any number of queues may share one. Destroying it is safe while queued work uses it.
class TransformPlan {
 public:
  virtual ~TransformPlan() = default;
  /// Both sides start at a multiple of a complex number's size. A complex transform may be in
  /// place. A real inverse needs an input that is exactly Hermitian, and overwrites it.
  virtual void run(void* native, Place input, Place output, Place workspace) = 0;

  std::size_t workspace_bytes = 0;
};

class Transforms {
 public:
  virtual ~Transforms() = default;
  /// Null for a real transform that the library can do only as a complex one.
  virtual std::unique_ptr<TransformPlan> plan(const Transform& transform) = 0;
};

}  // namespace stoker::backend
