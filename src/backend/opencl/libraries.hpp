#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "backend/libraries.hpp"
#include "backend/opencl/windows.hpp"

namespace stoker::backend::opencl {

/// CLBlast and VkFFT for one context, of OpenCL or of SYCL over OpenCL. Each is a plug-in of its
/// own, which is loaded when it is first asked for. Both throw Error, with the remedy, if it
/// cannot be.
class Libraries {
 public:
  explicit Libraries(const Windows& windows) : windows_(windows) {}

  MatrixProducts* matrix_products();
  Transforms* transforms();

 private:
  const Windows windows_;
  std::mutex mutex_;
  std::unique_ptr<MatrixProducts> matrix_products_;
  std::unique_ptr<Transforms> transforms_;
};

/// What such a plug-in exports as `stoker_ability`. `windows` outlives the result.
template <class Ability>
using AbilityEntry = Ability*(const Windows& windows);

}  // namespace stoker::backend::opencl
