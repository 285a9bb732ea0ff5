// matmul, and what stoker/fft.py calls.

#include <algorithm>
#include <functional>
#include <numeric>

#include "numbers.hpp"

namespace stoker::python {
namespace {

using Shape = std::vector<std::size_t>;

std::string shape_text(const Shape& shape) { return nb::repr(as_tuple(shape)).c_str(); }

/// `out` if it is given, and otherwise a new buffer.
nb::object result_for(std::string_view function, const QueueRef& queue, const Array* out,
                      const DType& dtype, const Shape& shape) {
  if (out == nullptr) return nb::cast(allocate(queue, false, dtype, shape));
  if (out->shape == shape && out->dtype.object.equal(dtype.object)) return nb::find(*out);
  throw InvalidArgument(std::string(function) + ": `out` must be " + nb::str(dtype.object).c_str() +
                        " of shape " + shape_text(shape) + ", and is " +
                        nb::str(out->dtype.object).c_str() + " of shape " + shape_text(out->shape));
}

/// An operand of matmul, after its transpose.
struct Matrices {
  /// A vector is one row on the left of a product, and one column on its right.
  Matrices(const Array& array, const std::string& name, bool transposed)
      : is_vector(array.shape.size() == 1) {
    if (array.shape.size() < (transposed ? 2 : 1)) {
      throw InvalidArgument("matmul: `" + name + "` has the shape " + shape_text(array.shape) +
                            (transposed ? ", which has no transpose" : ", which is a scalar's"));
    }
    if (is_vector) {
      (name == "a" ? columns : rows) = array.shape[0];
      return;
    }
    batch.assign(array.shape.begin(), array.shape.end() - 2);
    rows = array.shape[batch.size()];
    columns = array.shape.back();
    if (transposed) std::swap(rows, columns);
  }

  bool is_vector;
  Shape batch;
  std::size_t rows = 1;
  std::size_t columns = 1;
};

nb::object multiply_matrices(const QueueRef& queue, const Array& a, const Array& b,
                             const Array* out, bool transpose_a, bool transpose_b, double alpha,
                             double beta, bool reduced_precision) {
  const Matrices left(a, "a", transpose_a);
  const Matrices right(b, "b", transpose_b);
  const auto refuse_shapes = [&](const std::string& why) {
    throw InvalidArgument("matmul: `a` has the shape " + shape_text(a.shape) + " and `b` has " +
                          shape_text(b.shape) + ": " + why);
  };
  if (left.columns != right.rows) {
    refuse_shapes(std::to_string(left.columns) + " columns cannot meet " +
                  std::to_string(right.rows) + " rows");
  }
  if (!left.batch.empty() && !right.batch.empty() && left.batch != right.batch)
    refuse_shapes("their batches must be the same, unless one of them is a single matrix");
  if (beta != 0 && out == nullptr) throw InvalidArgument("matmul: `beta` needs an `out` to scale");

  Shape shape = left.batch.empty() ? right.batch : left.batch;
  const std::size_t batch =
      std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
  if (!left.is_vector) shape.push_back(left.rows);
  if (!right.is_vector) shape.push_back(right.columns);
  const Numbers from_a = numbers_of(a, queue, "a");
  const Numbers from_b = numbers_of(b, queue, "b");
  nb::object result = result_for("matmul", queue, out, a.dtype, shape);
  const Numbers to = numbers_of(nb::cast<const Array&>(result), queue, "out");
  without_gil([&] {
    matmul(*queue.p, from_a, from_b, to, {left.rows, right.columns, left.columns, batch},
           {transpose_a, transpose_b, alpha, beta, reduced_precision});
  });
  return result;
}

fft::Values values_of(const Array& array, const QueueRef& queue, std::string_view name) {
  if (array.dtype.kind != 'c') return {numbers_of(array, queue, name), false};
  Array parts = array;
  parts.dtype = DType(numpy().attr("finfo")(array.dtype.object).attr("dtype"));
  return {numbers_of(parts, queue, name), true};
}

fft::Norm norm_from(const std::string& function, const std::optional<std::string>& norm) {
  if (!norm || norm == "backward") return fft::Norm::backward;
  if (norm == "ortho") return fft::Norm::ortho;
  if (norm == "forward") return fft::Norm::forward;
  throw InvalidArgument(function + ": `norm` must be 'backward', 'ortho' or 'forward', not '" +
                        *norm + "'");
}

nb::object fourier_transform(const std::string& name, const QueueRef& queue, const Array& x,
                             const std::optional<Sizes>& lengths,
                             const std::optional<std::vector<int>>& axes,
                             const std::optional<std::string>& norm, const Array* out) {
  const fft::Options options{lengths ? sizes_from(*lengths) : Shape(),
                             axes.value_or(std::vector<int>()), norm_from(name, norm)};
  if ((lengths && options.lengths.empty()) || (axes && axes->empty()))
    throw InvalidArgument(name + ": `s` and `axes` cannot be empty");
  const fft::Function function(name);
  const fft::Values from = values_of(x, queue, "x");
  const bool is_double = from.parts.type() == NumberType::float64;
  const char* real = is_double ? "float64" : "float32";
  const char* complex = is_double ? "complex128" : "complex64";
  const DType dtype(nb::str(name.starts_with("ir") ? real : complex));
  nb::object result = result_for(name, queue, out, dtype, function.result_shape(x.shape, options));
  const fft::Values to = values_of(nb::cast<const Array&>(result), queue, "out");
  without_gil([&] { function(*queue.p, from, to, x.shape, options); });
  return result;
}

}  // namespace

void bind_libraries(nb::module_& module) {
  module.def(
      "matmul", multiply_matrices, "queue"_a, "a"_a, "b"_a, nb::kw_only(),
      "out"_a.none() = nb::none(), "transpose_a"_a = false, "transpose_b"_a = false,
      "alpha"_a = 1.0, "beta"_a = 0.0, "reduced_precision"_a = false,
      nb::sig("def matmul(queue: Queue, a: Buffer, b: Buffer, *, out: Buffer | None = None, "
              "transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1.0, "
              "beta: float = 0.0, reduced_precision: bool = False) -> Buffer"),
      "alpha * a @ b + beta * out, over the last two axes. It is accurate, but its bits vary by "
      "device.");
  module.def("_fft", fourier_transform, "name"_a, "queue"_a, "x"_a, "lengths"_a.none(),
             "axes"_a.none(), "norm"_a.none(), "out"_a.none(),
             nb::sig("def _fft(name: str, queue: Queue, x: Buffer, lengths: int | "
                     "collections.abc.Sequence[int] | None, axes: collections.abc.Sequence[int] | "
                     "None, norm: str | None, out: Buffer | None) -> Buffer"));
}

}  // namespace stoker::python
