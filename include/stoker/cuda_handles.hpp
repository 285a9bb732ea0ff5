#pragma once

// All of cuda.hpp, for code that only passes CUDA's handles on and must compile without the
// toolkit.

#include <cstddef>

#include "stoker/detail/native.hpp"

// As <cuda.h> declares it.
using CUstream = struct CUstream_st*;

namespace stoker {

/// Wraps a stream of a device's primary context; cudaStream_t is the same type. The null stream is
/// the current device's. The stream must outlive every handle to the result.
inline Queue wrap_cuda(CUstream stream) { return detail::wrap_queue(Backend::cuda, stream); }

/// Wraps the legacy default stream of a CUDA device, whichever device is current.
inline Queue wrap_cuda_default_stream(const Device& device) {
  return detail::default_cuda_queue(device);
}

/// The stream of a CUDA queue, valid while the queue lives.
inline CUstream cuda_stream(const Queue& queue) {
  return static_cast<CUstream>(detail::native_queue(queue, Backend::cuda));
}

/// A view of device memory that the program allocated itself.
template <class T>
View<T> cuda_view(const Queue& queue, T* data, std::size_t count) {
  return View<T>(detail::native_memory(queue, Backend::cuda, data, count, sizeof(T)));
}

/// Waits for all the work of a CUDA device, on streams that Stoker does not know too.
inline void cuda_synchronize(const Device& device) { detail::finish_cuda_context(device); }

}  // namespace stoker
