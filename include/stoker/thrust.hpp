#pragma once

#include <thrust/device_malloc_allocator.h>
#include <thrust/device_ptr.h>

#include <cstddef>

#include "stoker/allocator.hpp"

namespace stoker {

/// Pooled device memory for thrust::device_vector, and for the temporary storage of an algorithm:
/// `thrust::cuda::par(allocator).on(stream)`. Thrust's work must go to the queue's stream.
template <class T>
class ThrustAllocator : public thrust::device_malloc_allocator<T> {
 public:
  template <class U>
  struct rebind {
    using other = ThrustAllocator<U>;
  };

  explicit ThrustAllocator(const Queue& queue, Site site = Site::here()) : pool_(queue, site) {}
  template <class U>
  ThrustAllocator(const ThrustAllocator<U>& other) : pool_(other.pool_) {}
  // Declared here so that they are host functions: the base's are also device functions.
  ThrustAllocator(const ThrustAllocator& other) : pool_(other.pool_) {}
  ThrustAllocator& operator=(const ThrustAllocator& other) {
    pool_ = other.pool_;
    return *this;
  }
  ~ThrustAllocator() {}

  /// Takes room for `count` elements from the pool.
  thrust::device_ptr<T> allocate(std::size_t count) {
    return thrust::device_pointer_cast(pool_.allocate(count));
  }
  /// Gives the room back, behind the work that is now on the queue.
  void deallocate(thrust::device_ptr<T> pointer, std::size_t count) {
    pool_.deallocate(pointer.get(), count);
  }

  bool operator==(const ThrustAllocator& other) const { return pool_ == other.pool_; }
  bool operator!=(const ThrustAllocator& other) const { return !(*this == other); }

 private:
  template <class>
  friend class ThrustAllocator;
  Allocator<T, MemoryKind::device> pool_;
};

}  // namespace stoker
