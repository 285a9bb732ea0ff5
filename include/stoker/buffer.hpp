#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "stoker/detail/memory.hpp"

namespace stoker {

/// A run of elements in a buffer. It owns nothing, and is valid while the buffer lives.
template <class T, MemoryKind Kind = MemoryKind::device>
class View {
  static_assert(std::is_trivially_copyable_v<T>, "buffers hold trivially copyable types");

 public:
  using value_type = T;

  View() = default;
  explicit View(const detail::Memory& memory) : memory_(memory) {}

  [[nodiscard]] std::size_t size() const { return memory_.bytes / sizeof(T); }
  [[nodiscard]] std::size_t size_bytes() const { return memory_.bytes; }
  [[nodiscard]] bool empty() const { return memory_.bytes == 0; }

  [[nodiscard]] View slice(std::size_t first, std::size_t count) const {
    return View(detail::slice(memory_, first, count, sizeof(T)));
  }

  /// The first element's address. Throws for OpenCL device memory, which has none.
  [[nodiscard]] T* data() const {
    if constexpr (Kind == MemoryKind::device) {
      return static_cast<T*>(detail::device_address(memory_));
    } else {
      return reinterpret_cast<T*>(static_cast<char*>(memory_.base) + memory_.offset);
    }
  }

  // clang-format off
  [[nodiscard]] T* begin() const requires(Kind == MemoryKind::pinned) { return data(); }
  [[nodiscard]] T* end() const requires(Kind == MemoryKind::pinned) { return data() + size(); }
  T& operator[](std::size_t at) const requires(Kind == MemoryKind::pinned) { return data()[at]; }
  // clang-format on

  /// Declares native work on `queue`, before submitting it, so that the memory is not reused under
  /// that work. Stoker's own work, and any work on the allocating queue, needs no declaration.
  void used_on(const Queue& queue) const { detail::declare_use(memory_, queue); }

 protected:
  friend detail::Access;
  detail::Memory memory_;
};

/// Pooled memory with one owner. Dropping it never blocks, and is safe while queued work uses it.
template <class T, MemoryKind Kind = MemoryKind::device>
class Buffer : public View<T, Kind> {
 public:
  Buffer() = default;
  explicit Buffer(const detail::Memory& owned) : View<T, Kind>(owned) {}
  Buffer(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept : View<T, Kind>(std::exchange(other.memory_, {})) {}
  Buffer& operator=(const Buffer&) = delete;
  Buffer& operator=(Buffer&& other) noexcept {
    memory::Block* dropped = std::exchange(this->memory_, std::exchange(other.memory_, {})).block;
    if (dropped != nullptr) detail::release(dropped);
    return *this;
  }
  ~Buffer() {
    if (this->memory_.block != nullptr) detail::release(this->memory_.block);
  }

  [[nodiscard]] View<T, Kind> view() const { return *this; }
};

/// Pinned host memory: the host reads and writes it directly, and queues copy it without waiting.
template <class T>
using HostBuffer = Buffer<T, MemoryKind::pinned>;
template <class T>
using HostView = View<T, MemoryKind::pinned>;

}  // namespace stoker
