#include <cublas_v2.h>
#include <fmt/format.h>

#include <array>
#include <cstdint>

#include "backend/cuda/libraries.hpp"
#include "backend/cuda/toolkit_library.hpp"
#include "base/numbers.hpp"

namespace stoker::backend::cuda {
namespace {

struct Cublas {
  explicit Cublas(const DeviceContext& owner) : library(owner, "cublas", 12, 13) {}

  const ToolkitLibrary library;
  STOKER_FUNCTION_OF(library, cublasCreate_v2);
  STOKER_FUNCTION_OF(library, cublasSetStream_v2);
  STOKER_FUNCTION_OF(library, cublasSetWorkspace_v2);
  STOKER_FUNCTION_OF(library, cublasSetMathMode);
  STOKER_FUNCTION_OF(library, cublasGetStatusName);
  STOKER_FUNCTION_OF(library, cublasGemmEx_64);
  STOKER_FUNCTION_OF(library, cublasGemmStridedBatchedEx_64);
};

cudaDataType data_type(NumberType type) {
  if (type == NumberType::float16) return CUDA_R_16F;
  return type == NumberType::float32 ? CUDA_R_32F : CUDA_R_64F;
}

cublasComputeType_t compute_type(const Product& product) {
  if (product.type == NumberType::float64) return CUBLAS_COMPUTE_64F;
  const bool may_round = product.type == NumberType::float32 && product.reduced_precision;
  return may_round ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// By default cuBLAS may add the partial sums of a product of halves in half precision.
cublasMath_t math_mode(const Product& product) {
  const bool must_forbid = product.type == NumberType::float16 && !product.reduced_precision;
  return must_forbid ? CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION : CUBLAS_DEFAULT_MATH;
}

cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

class CublasProducts : public MatrixProducts {
 public:
  explicit CublasProducts(const DeviceContext& owner) : owner_(owner), api_(owner) {
    const Setup setup(owner_);
    check(api_.cublasCreate_v2(&handle_), "cublasCreate");
  }

  [[nodiscard]] bool takes_half() const override { return true; }

  /// As much as cuBLAS takes for itself, so that it chooses among the same kernels.
  std::size_t workspace_bytes(const Product& /*product*/) override {
    return (owner_.architecture >= 90 ? 32 : 4) * kMiB;
  }

  void multiply(void* native, const Product& it, const ProductOperands& operands) override {
    const std::lock_guard lock(mutex_);
    // Setting the stream resets the workspace, so it comes first.
    check(api_.cublasSetStream_v2(handle_, static_cast<cudaStream_t>(native)), "cublasSetStream");
    check(
        api_.cublasSetWorkspace_v2(handle_, operands.workspace.address(), operands.workspace_bytes),
        "cublasSetWorkspace");
    check(api_.cublasSetMathMode(handle_, math_mode(it)), "cublasSetMathMode");

    // The factors have the type in which the sums are made.
    const std::array doubles{it.alpha, it.beta};
    const std::array floats{static_cast<float>(it.alpha), static_cast<float>(it.beta)};
    const auto factor = [&](std::size_t at) -> const void* {
      if (it.type == NumberType::float64) return &doubles.at(at);
      return &floats.at(at);
    };

    // cuBLAS reads by columns, so it sees each matrix transposed, and is asked for b a.
    const auto wide = [](std::size_t size) { return static_cast<std::int64_t>(size); };
    const std::int64_t rows = wide(it.rows);
    const std::int64_t columns = wide(it.columns);
    const std::int64_t inner = wide(it.inner);
    const std::int64_t a_row = it.transpose_a ? rows : inner;
    const std::int64_t b_row = it.transpose_b ? inner : columns;
    const cudaDataType type = data_type(it.type);
    if (it.batch == 1) {
      check(api_.cublasGemmEx_64(handle_, operation(it.transpose_b), operation(it.transpose_a),
                                 columns, rows, inner, factor(0), operands.b.address(), type, b_row,
                                 operands.a.address(), type, a_row, factor(1), operands.c.address(),
                                 type, columns, compute_type(it), CUBLAS_GEMM_DEFAULT),
            "cublasGemmEx");
      return;
    }
    check(api_.cublasGemmStridedBatchedEx_64(
              handle_, operation(it.transpose_b), operation(it.transpose_a), columns, rows, inner,
              factor(0), operands.b.address(), type, b_row, wide(it.b_stride), operands.a.address(),
              type, a_row, wide(it.a_stride), factor(1), operands.c.address(), type, columns,
              rows * columns, wide(it.batch), compute_type(it), CUBLAS_GEMM_DEFAULT),
          "cublasGemmStridedBatchedEx");
  }

 private:
  void check(cublasStatus_t status, std::string_view call) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    const std::string what =
        fmt::format("{} failed on {} with {}", call, owner_.name, api_.cublasGetStatusName(status));
    if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(what + "; trim the pool");
    throw DeviceError(what);
  }

  const DeviceContext& owner_;
  const Cublas api_;
  /// One handle serves every queue. It holds a call's settings until that call is submitted.
  std::mutex mutex_;
  cublasHandle_t handle_ = nullptr;
};

}  // namespace

std::unique_ptr<MatrixProducts> make_cublas_products(const DeviceContext& owner) {
  return std::make_unique<CublasProducts>(owner);
}

}  // namespace stoker::backend::cuda
