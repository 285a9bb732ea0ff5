#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <cstddef>

#include "stoker/detail/native.hpp"

namespace stoker {

/// Wraps an in-order queue, and keeps its context.
inline Queue wrap_opencl(cl_command_queue queue) {
  return detail::wrap_queue(Backend::opencl, queue);
}

/// The command queue of an OpenCL queue, valid while the queue lives.
inline cl_command_queue opencl_queue(const Queue& queue) {
  return static_cast<cl_command_queue>(detail::native_queue(queue, Backend::opencl));
}

/// Where a view lies. Many buffers share one slab, so native kernels must apply the offset.
struct OpenClMemory {
  cl_mem slab;
  std::size_t offset_bytes;
};

/// The driver's buffer that holds a view, for the program's own OpenCL calls.
template <class T>
OpenClMemory opencl_memory(const View<T>& view) {
  const detail::Memory& memory = detail::Access::memory(view);
  detail::require_backend(memory, Backend::opencl);
  return {static_cast<cl_mem>(memory.base), memory.offset};
}

/// A view of the first `count` elements of a buffer that the program created itself.
template <class T>
View<T> opencl_view(const Queue& queue, cl_mem buffer, std::size_t count) {
  return View<T>(detail::native_memory(queue, Backend::opencl, buffer, count, sizeof(T)));
}

/// An image that the program created itself, as the argument of a launch.
inline Argument opencl_image(cl_mem image) {
  return detail::Access::make<Argument>(static_cast<void*>(image));
}

/// A sampler that the program created itself, as the argument of a launch.
inline Argument opencl_sampler(cl_sampler sampler) {
  return detail::Access::make<Argument>(static_cast<void*>(sampler));
}

}  // namespace stoker
