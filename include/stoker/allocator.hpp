#pragma once

#include <cstddef>
#include <memory_resource>
#include <utility>

#include "stoker/queue.hpp"

namespace stoker {

namespace detail {
STOKER_API void* allocate_raw(const Queue& queue, MemoryKind kind, std::size_t count,
                              std::size_t element_bytes, const AllocationOptions& options,
                              Site site);
}  // namespace detail

/// Pooled memory as a plain pointer, ready for work on `queue`. Zero bytes give null. OpenCL device
/// memory has no pointers, so there only pinned memory can be had this way.
inline void* allocate_raw(const Queue& queue, std::size_t bytes,
                          MemoryKind kind = MemoryKind::device,
                          const AllocationOptions& options = {}, Site site = Site::here()) {
  return detail::allocate_raw(queue, kind, bytes, 1, options, site);
}

/// Frees a pointer from allocate_raw behind the work now on `queue` and on the allocating queue.
/// Does not block.
STOKER_API void free_raw(const Queue& queue, void* pointer);

/// A standard allocator over a queue's pool.
template <class T, MemoryKind Kind>
class Allocator {
 public:
  using value_type = T;
  template <class U>
  struct rebind {
    using other = Allocator<U, Kind>;
  };

  /// Its memory is ready for work on `queue`.
  explicit Allocator(const Queue& queue, Site site = Site::here()) : queue_(queue), site_(site) {}
  template <class U>
  Allocator(const Allocator<U, Kind>& other)  // NOLINT(google-explicit-constructor): for rebinding
      : queue_(other.queue_), site_(other.site_) {}
  // A container goes on using an allocator that it has moved from, so moves copy.
  Allocator(const Allocator&) = default;
  Allocator& operator=(const Allocator&) = default;

  /// Takes room for `count` elements from the pool.
  T* allocate(std::size_t count) {
    return static_cast<T*>(
        detail::allocate_raw(queue_, Kind, count, sizeof(T), {.alignment = alignof(T)}, site_));
  }
  /// Gives the room back, behind the work that is now on the queue.
  void deallocate(T* pointer, std::size_t /*count*/) { free_raw(queue_, pointer); }

  template <class U>
  bool operator==(const Allocator<U, Kind>& other) const {
    return queue_ == other.queue_;
  }

 private:
  template <class, MemoryKind>
  friend class Allocator;
  Queue queue_;
  Site site_;
};

/// Pinned host memory for std::pmr containers.
class PinnedResource : public std::pmr::memory_resource {
 public:
  /// Takes its memory from the pinned pool of the queue's device.
  explicit PinnedResource(Queue queue, Site site = Site::here())
      : queue_(std::move(queue)), site_(site) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    // A memory resource may not return null.
    return allocate_raw(queue_, bytes == 0 ? 1 : bytes, MemoryKind::pinned,
                        {.alignment = alignment}, site_);
  }
  void do_deallocate(void* pointer, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    free_raw(queue_, pointer);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  Queue queue_;
  Site site_;
};

}  // namespace stoker
