// Takes the place of cublas.cpp and cufft.cpp where the toolkit came without those libraries.

#include "backend/cuda/libraries.hpp"

namespace stoker::backend::cuda {
namespace {

[[noreturn]] void throw_not_built() {
  throw Error(
      "Stoker was built with a CUDA toolkit that lacked cuBLAS or cuFFT; install both with their "
      "headers and build it again, or select the GPU as opencl:gpu");
}

}  // namespace

std::unique_ptr<MatrixProducts> make_cublas_products(const DeviceContext& /*owner*/) {
  throw_not_built();
}

std::unique_ptr<Transforms> make_cufft_transforms(const DeviceContext& /*owner*/) {
  throw_not_built();
}

}  // namespace stoker::backend::cuda
