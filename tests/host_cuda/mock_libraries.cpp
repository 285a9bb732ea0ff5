// cuBLAS and cuFFT on the host, as far as Stoker calls them, with the calls of the driver that
// their users make. Each follows NVIDIA's documentation by the plainest sums, refuses what that
// forbids, and spoils what that allows it to. The toolkit's headers check the signatures.

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>
#pragma GCC visibility pop

#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <map>
#include <numbers>
#include <vector>

namespace {

using Complex = std::complex<double>;

thread_local CUcontext current_context = nullptr;

bool is_aligned(const void* address, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

double load(const void* values, cudaDataType type, std::int64_t at) {
  if (type == CUDA_R_16F) return __half2float(static_cast<const __half*>(values)[at]);
  if (type == CUDA_R_32F) return static_cast<const float*>(values)[at];
  return static_cast<const double*>(values)[at];
}

void store(void* values, cudaDataType type, std::int64_t at, double value) {
  if (type == CUDA_R_16F) static_cast<__half*>(values)[at] = __double2half(value);
  if (type == CUDA_R_32F) static_cast<float*>(values)[at] = static_cast<float>(value);
  if (type == CUDA_R_64F) static_cast<double*>(values)[at] = value;
}

/// To the significant bits of TF32 and of a half.
double to_eleven_bits(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, 11)), exponent - 11);
}

struct Plan {
  bool allocates = true;
  cufftType type = CUFFT_C2C;
  std::vector<long long> lengths;
  long long batch = 0;
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
};

constexpr std::size_t kPlanWorkspaceBytes = 1000;
std::map<cufftHandle, Plan> plans;

void sum_along_each_axis(std::vector<Complex>& values, const Plan& plan, int sign) {
  auto inner = std::ssize(values);
  for (const long long length : plan.lengths) {
    inner /= length;
    std::vector<Complex> sums(values.size());
    for (long long at = 0; at < std::ssize(values); ++at) {
      const long long frequency = at / inner % length;
      for (long long step = 0; step < length; ++step) {
        const double turns = static_cast<double>(frequency * step % length) / length;
        sums[at] += values[at + (step - frequency) * inner] *
                    std::polar(1.0, sign * 2 * std::numbers::pi * turns);
      }
    }
    values = sums;
  }
}

/// The place of the opposite frequency in a whole spectrum.
long long opposite_of(long long at, const Plan& plan) {
  long long opposite = 0;
  long long inner = 1;
  for (auto length = plan.lengths.rbegin(); length != plan.lengths.rend(); ++length) {
    opposite += (*length - at / inner % *length) % *length * inner;
    inner *= *length;
  }
  return opposite;
}

template <class Real>
cufftResult execute(cufftHandle handle, cufftType type, void* input, void* output, int sign) {
  Plan& plan = plans.at(handle);
  if (plan.type != type) return CUFFT_INVALID_PLAN;
  if (plan.stream == nullptr || plan.workspace == nullptr) return CUFFT_EXEC_FAILED;
  if (!is_aligned(input, 2 * sizeof(Real)) || !is_aligned(output, 2 * sizeof(Real)))
    return CUFFT_INVALID_VALUE;
  std::memset(plan.workspace, 0xFF, kPlanWorkspaceBytes);
  plan.workspace = plan.stream = nullptr;

  const bool from_real = type == CUFFT_R2C || type == CUFFT_D2Z;
  const bool to_real = type == CUFFT_C2R || type == CUFFT_Z2D;
  long long points = 1;
  for (const long long length : plan.lengths) points *= length;
  const long long row = plan.lengths.back();
  const long long kept = from_real || to_real ? row / 2 + 1 : row;
  for (long long first = 0; first < plan.batch * points; first += points) {
    const auto complex_at = [&](void* data, long long at) -> std::complex<Real>& {
      return static_cast<std::complex<Real>*>(data)[(first + at) / row * kept + at % row];
    };
    std::vector<Complex> values(points);
    for (long long at = 0; at < points; ++at) {
      if (from_real) {
        values[at] = static_cast<Real*>(input)[first + at];
      } else {
        values[at] = at % row < kept ? complex_at(input, at)
                                     : std::conj(complex_at(input, opposite_of(at, plan)));
      }
    }
    for (long long at = 0; to_real && at < points; ++at) {
      // The result is not defined for an input that is not Hermitian.
      if (std::abs(values[at] - std::conj(values[opposite_of(at, plan)])) > 0)
        return CUFFT_EXEC_FAILED;
      if (at % row < kept) complex_at(input, at) = NAN;
    }
    sum_along_each_axis(values, plan, sign);
    for (long long at = 0; at < points; ++at) {
      if (to_real) static_cast<Real*>(output)[first + at] = static_cast<Real>(values[at].real());
      if (!to_real && at % row < kept) complex_at(output, at) = values[at];
    }
  }
  return CUFFT_SUCCESS;
}

}  // namespace

struct cublasContext {
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the headers' are NVIDIA's
extern "C" {

CUresult cuDriverGetVersion(int* release) { return *release = 13000, CUDA_SUCCESS; }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* /*mode*/) { return CUDA_SUCCESS; }

CUresult cuCtxGetCurrent(CUcontext* context) { return *context = current_context, CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext context) { return current_context = context, CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { return cuCtxSetCurrent(context); }
CUresult cuCtxPopCurrent(CUcontext* /*context*/) { return cuCtxSetCurrent(nullptr); }
CUresult cuGetErrorName(CUresult /*error*/, const char** /*name*/) { return CUDA_ERROR_UNKNOWN; }
CUresult cuGetErrorString(CUresult /*error*/, const char** /*text*/) { return CUDA_ERROR_UNKNOWN; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (current_context == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  handle->workspace = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  if (!is_aligned(workspace, 256)) return CUBLAS_STATUS_INVALID_VALUE;
  handle->workspace = std::memset(workspace, 0xFF, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->math = mode;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusName(cublasStatus_t /*status*/) { return "a refusal of the mock"; }

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form, int64_t m, int64_t n,
    int64_t k, const void* alpha, const void* a, cudaDataType a_type, int64_t lda,
    long long a_stride, const void* b, cudaDataType b_type, int64_t ldb, long long b_stride,
    const void* beta, void* c, cudaDataType type, int64_t ldc, long long c_stride, int64_t batch,
    cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  if (handle->stream == nullptr || handle->workspace == nullptr)
    return CUBLAS_STATUS_EXECUTION_FAILED;
  const bool a_is_plain = a_form == CUBLAS_OP_N;
  const bool b_is_plain = b_form == CUBLAS_OP_N;
  if (lda < (a_is_plain ? m : k) || ldb < (b_is_plain ? k : n) || ldc < m)
    return CUBLAS_STATUS_INVALID_VALUE;
  const bool is_tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32 && type == CUDA_R_32F;
  const bool is_full = compute == (type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F);
  if (a_type != type || b_type != type || !(is_full || is_tf32)) return CUBLAS_STATUS_NOT_SUPPORTED;
  const bool rounds_sums =
      type == CUDA_R_16F && (handle->math & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == 0;
  const cudaDataType factor_type = type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F;

  for (int64_t at = 0; at < batch * m * n; ++at) {
    const int64_t row = at % m;
    const int64_t column = at / m % n;
    const int64_t matrix = at / m / n;
    double sum = 0;
    for (int64_t step = 0; step < k; ++step) {
      const double left =
          load(a, type, matrix * a_stride + (a_is_plain ? row + step * lda : step + row * lda));
      const double right = load(
          b, type, matrix * b_stride + (b_is_plain ? step + column * ldb : column + step * ldb));
      sum += is_tf32 ? to_eleven_bits(left) * to_eleven_bits(right) : left * right;
      if (rounds_sums && step % 16 == 15) sum = to_eleven_bits(sum);
    }
    const int64_t place = matrix * c_stride + row + column * ldc;
    const double kept = load(beta, factor_type, 0);
    store(c, type, place,
          load(alpha, factor_type, 0) * sum + (kept == 0 ? 0 : kept * load(c, type, place)));
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t a_form,
                               cublasOperation_t b_form, int64_t m, int64_t n, int64_t k,
                               const void* alpha, const void* a, cudaDataType a_type, int64_t lda,
                               const void* b, cudaDataType b_type, int64_t ldb, const void* beta,
                               void* c, cudaDataType type, int64_t ldc, cublasComputeType_t compute,
                               cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx_64(handle, a_form, b_form, m, n, k, alpha, a, a_type, lda, 0, b,
                                       b_type, ldb, 0, beta, c, type, ldc, 0, 1, compute,
                                       algorithm);
}

cufftResult cufftCreate(cufftHandle* handle) {
  static cufftHandle count = 0;
  if (current_context == nullptr) return CUFFT_SETUP_FAILED;
  plans[*handle = ++count] = {};
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
  return plans.erase(handle) == 1 ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  plans.at(handle).allocates = allocates != 0;
  return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* lengths,
                                long long* input_embedding, long long /*stride*/,
                                long long /*distance*/, long long* output_embedding,
                                long long /*stride*/, long long /*distance*/, cufftType type,
                                long long batch, size_t* workspace_bytes) {
  Plan& plan = plans.at(handle);
  if (plan.allocates || input_embedding != nullptr || output_embedding != nullptr)
    return CUFFT_NOT_SUPPORTED;
  if (rank < 1 || rank > 3 || batch < 1) return CUFFT_INVALID_SIZE;
  plan = {false, type, {lengths, lengths + rank}, batch};
  *workspace_bytes = kPlanWorkspaceBytes;
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  plans.at(handle).stream = stream;
  return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* workspace) {
  plans.at(handle).workspace = workspace;
  return CUFFT_SUCCESS;
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* from, cufftComplex* to, int direction) {
  return execute<float>(plan, CUFFT_C2C, from, to, direction);
}
cufftResult cufftExecR2C(cufftHandle plan, cufftReal* from, cufftComplex* to) {
  return execute<float>(plan, CUFFT_R2C, from, to, -1);
}
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* from, cufftReal* to) {
  return execute<float>(plan, CUFFT_C2R, from, to, 1);
}
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* from, cufftDoubleComplex* to,
                         int direction) {
  return execute<double>(plan, CUFFT_Z2Z, from, to, direction);
}
cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal* from, cufftDoubleComplex* to) {
  return execute<double>(plan, CUFFT_D2Z, from, to, -1);
}
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* from, cufftDoubleReal* to) {
  return execute<double>(plan, CUFFT_Z2D, from, to, 1);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
