#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>

#include <stdexcept>
#include <stoker/cuda.hpp>
#include <string>
#include <vector>

#include "peers/bare_libraries.hpp"

namespace {

using stoker::NumberType;

/// The driver, cuBLAS and cuFFT all give 0 for success.
void require(int status, const char* call) {
  if (status != 0) throw std::runtime_error(call + (" failed with " + std::to_string(status)));
}

class BareCudaLibraries : public stoker::bench::BareLibraries {
 public:
  explicit BareCudaLibraries(const stoker::Queue& queue)
      : queue_(queue), stream_(stoker::cuda_stream(queue)) {
    product_library = "cuBLAS";
    transform_library = "cuFFT";
    CUcontext context = nullptr;
    require(cuStreamGetCtx(stream_, &context), "cuStreamGetCtx");
    require(cuCtxSetCurrent(context), "cuCtxSetCurrent");
    require(cublasCreate(&blas_), "cublasCreate");
    require(cublasSetStream(blas_, stream_), "cublasSetStream");
  }

  stoker::View<char> allocate(std::size_t bytes) override {
    char* memory = nullptr;
    require(cuMemAlloc(reinterpret_cast<CUdeviceptr*>(&memory), bytes), "cuMemAlloc");
    return stoker::cuda_view(queue_, memory, bytes);
  }

  Call product(const stoker::Numbers& a, const stoker::Numbers& b, const stoker::Numbers& out,
               const stoker::MatmulShape& shape, bool reduced_precision) override {
    if (a.type() == NumberType::float64)
      return product_of<double>(a, b, out, shape, CUDA_R_64F, CUBLAS_COMPUTE_64F);
    if (a.type() == NumberType::float16)
      return product_of<float>(a, b, out, shape, CUDA_R_16F, CUBLAS_COMPUTE_32F);
    return product_of<float>(a, b, out, shape, CUDA_R_32F,
                             reduced_precision ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
  }

  Call transform(const stoker::View<char>& x, const stoker::View<char>& out,
                 const stoker::fft::Shape& shape) override {
    std::vector<int> lengths(shape.begin() + 1, shape.end());
    cufftHandle plan = 0;
    require(cufftPlanMany(&plan, static_cast<int>(lengths.size()), lengths.data(), nullptr, 1, 0,
                          nullptr, 1, 0, CUFFT_C2C, static_cast<int>(shape[0])),
            "cufftPlanMany");
    require(cufftSetStream(plan, stream_), "cufftSetStream");
    auto* from = reinterpret_cast<cufftComplex*>(x.data());
    auto* to = reinterpret_cast<cufftComplex*>(out.data());
    return [=] { require(cufftExecC2C(plan, from, to, CUFFT_FORWARD), "cufftExecC2C"); };
  }

 private:
  template <class Factor>
  [[nodiscard]] Call product_of(const stoker::Numbers& a, const stoker::Numbers& b,
                                const stoker::Numbers& out, const stoker::MatmulShape& shape,
                                cudaDataType type, cublasComputeType_t compute) const {
    const auto m = static_cast<int>(shape.rows);
    const auto n = static_cast<int>(shape.columns);
    const auto k = static_cast<int>(shape.inner);
    const auto batch = static_cast<int>(shape.batch);
    const char* left = a.bytes().data();
    const char* right = b.bytes().data();
    char* result = out.bytes().data();
    return [=, blas = blas_] {
      const Factor one = 1;
      const Factor zero = 0;
      require(
          batch == 1
              ? cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, right, type, n, left,
                             type, k, &zero, result, type, n, compute, CUBLAS_GEMM_DEFAULT)
              : cublasGemmStridedBatchedEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, right,
                                           type, n, k * n, left, type, k, m * k, &zero, result,
                                           type, n, m * n, batch, compute, CUBLAS_GEMM_DEFAULT),
          "cuBLAS's product");
    };
  }

  const stoker::Queue queue_;
  CUstream stream_;
  cublasHandle_t blas_ = nullptr;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareLibraries* stoker_peer(
    const stoker::Queue& queue) {
  return new BareCudaLibraries(queue);
}
