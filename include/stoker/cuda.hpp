#pragma once

#include <cuda.h>

#include <cstddef>

#include "stoker/detail/native.hpp"

namespace stoker {

/// Wraps a stream of a device's primary context; cudaStream_t is the same type. The null stream is
/// the current device's. The stream must outlive every handle to the result.
inline Queue wrap_cuda(CUstream stream) { return detail::wrap_queue(Backend::cuda, stream); }

/// The stream of a CUDA queue, valid while the queue lives.
inline CUstream cuda_stream(const Queue& queue) {
  return static_cast<CUstream>(detail::native_queue(queue, Backend::cuda));
}

/// A view of device memory that the program allocated itself.
template <class T>
View<T> cuda_view(const Queue& queue, T* data, std::size_t count) {
  return View<T>(detail::native_memory(queue, Backend::cuda, data, count, sizeof(T)));
}

}  // namespace stoker
