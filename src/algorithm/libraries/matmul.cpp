#include "stoker/matmul.hpp"

#include <fmt/format.h>

#include "algorithm/libraries/operands.hpp"
#include "algorithm/libraries/submit.hpp"

namespace stoker {
namespace algorithm::libraries {
namespace {

std::size_t times(const Call& call, std::size_t one, std::size_t other) {
  std::size_t product = 0;
  if (__builtin_mul_overflow(one, other, &product)) call.refuse("the sizes of `shape` overflow");
  return product;
}

/// From one matrix of an input to the next, which is 0 if it holds one for the whole batch.
std::size_t batch_stride(const Call& call, const Named& input, std::size_t rows,
                         std::size_t columns, std::size_t batch) {
  const std::size_t matrix = times(call, rows, columns);
  if (input.numbers.size() == matrix) return 0;
  if (input.numbers.size() == times(call, matrix, batch)) return matrix;
  call.refuse(fmt::format("`{}` has {} elements, and must have {} x {}{}", input.name,
                          input.numbers.size(), rows, columns,
                          batch == 1 ? "" : fmt::format(", or {} times as many", batch)));
}

/// As in BLAS, the inputs are then not read, whatever they hold.
bool adds_nothing(const backend::Product& product) {
  const bool is_double = product.type == NumberType::float64;
  return product.inner == 0 || (is_double ? product.alpha : static_cast<float>(product.alpha)) == 0;
}

void run_product(const Call& call, const backend::Product& product, const Numbers& a,
                 const Numbers& b, const Numbers& out) {
  if (adds_nothing(product)) return scale_numbers(call.queue(), out, product.beta);
  backend::MatrixProducts* library = &matrix_products_for(call);
  const std::size_t bytes = library->workspace_bytes(product);
  const Buffer<char> workspace = call.queue().allocate<char>(bytes, {.tag = "stoker matmul"});
  submit_to_library(call, {a.bytes(), b.bytes(), out.bytes(), workspace},
                    [library, product, bytes](void* native, Places at) {
                      library->multiply(native, product, {at[0], at[1], at[2], at[3], bytes});
                    });
}

/// For a library that would add halves in half precision, or has none.
void run_product_as_floats(const Call& call, backend::Product product, const Numbers& a,
                           const Numbers& b, const Numbers& out) {
  const Queue& queue = call.queue();
  product.type = NumberType::float32;
  const Temporary wide_a(queue, product.type, a.size());
  const Temporary wide_b(queue, product.type, b.size());
  const Temporary wide_out(queue, product.type, out.size());
  convert_halves(queue, a, wide_a.numbers());
  convert_halves(queue, b, wide_b.numbers());
  if (product.beta != 0) convert_halves(queue, out, wide_out.numbers());
  run_product(call, product, wide_a.numbers(), wide_b.numbers(), wide_out.numbers());
  convert_halves(queue, wide_out.numbers(), out);
}

}  // namespace
}  // namespace algorithm::libraries

void matmul(const Queue& queue, const Numbers& a, const Numbers& b, const Numbers& out,
            const MatmulShape& shape, const MatmulOptions& options) {
  using namespace algorithm;
  using namespace algorithm::libraries;
  const Call call("matmul", queue);
  const NumberType type = a.type();
  if (!is_floating(type))
    call.refuse(fmt::format("`a` must be float16, float32 or float64, and is {}", to_string(type)));
  if (type == NumberType::float64) call.require_computable("a", type);
  for (const Named& buffer : {Named{"a", a}, Named{"b", b}, Named{"out", out}}) {
    call.require_present(buffer);
    call.require_type(buffer, type);
  }
  const auto [rows, columns, inner, batch] = shape;
  const backend::Product product{.type = type,
                                 .rows = rows,
                                 .columns = columns,
                                 .inner = inner,
                                 .batch = batch,
                                 .a_stride = batch_stride(call, {"a", a}, rows, inner, batch),
                                 .b_stride = batch_stride(call, {"b", b}, inner, columns, batch),
                                 .transpose_a = options.transpose_a,
                                 .transpose_b = options.transpose_b,
                                 .alpha = options.alpha,
                                 .beta = options.beta,
                                 .reduced_precision = options.reduced_precision};
  call.require_size({"out", out}, times(call, times(call, rows, columns), batch));
  call.require_apart({"out", out}, {"a", a});
  call.require_apart({"out", out}, {"b", b});

  if (out.size() == 0) return;
  if (adds_nothing(product) && product.beta == 0) return queue.fill(out.bytes(), 0);
  const bool widens = type == NumberType::float16 &&
                      (adds_nothing(product) || !matrix_products_for(call).takes_half());
  if (widens) return run_product_as_floats(call, product, a, b, out);
  run_product(call, product, a, b, out);
}

}  // namespace stoker
