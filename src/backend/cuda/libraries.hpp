#pragma once

#include <memory>
#include <mutex>

#include "backend/cuda/api.hpp"
#include "backend/libraries.hpp"

namespace stoker::backend::cuda {

/// Each loads its library, and throws Error with the remedy if it cannot.
std::unique_ptr<MatrixProducts> make_cublas_products(const DeviceContext& owner);
std::unique_ptr<Transforms> make_cufft_transforms(const DeviceContext& owner);

/// cuBLAS and cuFFT for one context. Each is loaded when it is first asked for.
class Libraries {
 public:
  explicit Libraries(const DeviceContext& owner) : owner_(owner) {}

  MatrixProducts* matrix_products() {
    const std::lock_guard lock(mutex_);
    if (!matrix_products_) matrix_products_ = make_cublas_products(owner_);
    return matrix_products_.get();
  }

  Transforms* transforms() {
    const std::lock_guard lock(mutex_);
    if (!transforms_) transforms_ = make_cufft_transforms(owner_);
    return transforms_.get();
  }

 private:
  const DeviceContext& owner_;
  std::mutex mutex_;
  std::unique_ptr<MatrixProducts> matrix_products_;
  std::unique_ptr<Transforms> transforms_;
};

}  // namespace stoker::backend::cuda
