#pragma once

#include <cstddef>
#include <sycl/sycl.hpp>
#include <utility>

#include "stoker/allocator.hpp"
#include "stoker/detail/native.hpp"

namespace stoker {

/// Wraps a queue, and keeps its context. On an out-of-order queue, each of Stoker's commands runs
/// after all the work before it and before all the work after it, and so does the reuse of a
/// buffer.
inline Queue wrap_sycl(sycl::queue queue) { return detail::wrap_queue(Backend::sycl, &queue); }

/// The SYCL queue behind a queue, for the program's own kernels.
inline sycl::queue sycl_queue(const Queue& queue) {
  return *static_cast<sycl::queue*>(detail::native_queue(queue, Backend::sycl));
}

/// A view of USM that the program allocated itself.
template <class T>
View<T> sycl_view(const Queue& queue, T* data, std::size_t count) {
  return View<T>(detail::native_memory(queue, Backend::sycl, data, count, sizeof(T)));
}

/// Takes the place of sycl::usm_allocator<T, sycl::usm::alloc::host> in standard containers.
template <class T>
using UsmAllocator = Allocator<T, MemoryKind::pinned>;

}  // namespace stoker
