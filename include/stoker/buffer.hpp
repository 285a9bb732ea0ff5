#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "stoker/detail/memory.hpp"

namespace stoker {

template <class T, MemoryKind Kind = MemoryKind::device>
class Buffer;

/// A run of elements in a buffer. It is valid while the buffer lives, and after that any use of its
/// memory throws InvalidArgument. The exception is a view that is made from a temporary buffer: it
/// keeps the memory, and so do its copies and slices.
template <class T, MemoryKind Kind = MemoryKind::device>
class View {
  static_assert(std::is_trivially_copyable_v<T>, "buffers hold trivially copyable types");

 public:
  using value_type = T;

  View() = default;
  explicit View(const detail::Memory& memory) : memory_(memory) {}

  // These two are templates so that `view = {}` does not match them.
  template <std::same_as<T> Same>
  View(const Buffer<Same, Kind>&& temporary)  // NOLINT(google-explicit-constructor)
      : View(static_cast<const View&>(temporary).shared()) {}
  template <std::same_as<T> Same>
  View& operator=(const Buffer<Same, Kind>&& temporary) {
    *this = static_cast<const View&>(temporary).shared();
    return *this;
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return memory_.bytes / sizeof(T); }
  /// The number of bytes that the elements take.
  [[nodiscard]] std::size_t size_bytes() const { return memory_.bytes; }
  /// Whether it has no elements.
  [[nodiscard]] bool empty() const { return memory_.bytes == 0; }

  /// The `count` elements from `first` on. Throws InvalidArgument if they do not lie within it.
  [[nodiscard]] View slice(std::size_t first, std::size_t count) const {
    View part(detail::slice(memory_, first, count, sizeof(T)));
    part.owner_ = owner_;
    return part;
  }

  /// The first element's address. Throws for OpenCL device memory, which has none.
  [[nodiscard]] T* data() const {
    if constexpr (Kind == MemoryKind::device) {
      return static_cast<T*>(detail::device_address(memory_));
    } else {
      detail::require_live(memory_);
      return reinterpret_cast<T*>(static_cast<char*>(memory_.base) + memory_.offset);
    }
  }

  // clang-format off
  /// The start of pinned memory, which the host may read and write.
  [[nodiscard]] T* begin() const requires(Kind == MemoryKind::pinned) { return data(); }
  /// The end of pinned memory.
  [[nodiscard]] T* end() const requires(Kind == MemoryKind::pinned) { return data() + size(); }
  T& operator[](std::size_t at) const requires(Kind == MemoryKind::pinned) { return data()[at]; }
  // clang-format on

  /// Declares native work on `queue`, before submitting it, so that the memory is not reused under
  /// that work. Stoker's own work, and any work on the allocating queue, needs no declaration.
  void used_on(const Queue& queue) const { detail::declare_use(memory_, queue); }

 protected:
  friend detail::Access;

  /// Only for a buffer. From now on it shares its memory with the views that are copied from it.
  [[nodiscard]] const View& shared() const {
    if (owner_.empty() && memory_.block != nullptr) owner_ = detail::SharedOwner(memory_.block);
    return *this;
  }

  detail::Memory memory_;
  mutable detail::SharedOwner owner_;
};

/// Pooled memory with one owner. Dropping it never blocks, and is safe while queued work uses it.
template <class T, MemoryKind Kind>
class Buffer : public View<T, Kind> {
 public:
  Buffer() = default;
  explicit Buffer(const detail::Memory& owned) : View<T, Kind>(owned) {}
  Buffer(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept : View<T, Kind>(std::exchange(other.memory_, {})) {
    this->owner_.swap(other.owner_);
  }
  Buffer& operator=(const Buffer&) = delete;
  Buffer& operator=(Buffer&& other) noexcept {
    if (this == &other) return *this;
    release_if_sole_owner();
    this->memory_ = std::exchange(other.memory_, {});
    if (!this->owner_.empty()) this->owner_ = {};
    this->owner_.swap(other.owner_);
    return *this;
  }
  ~Buffer() { release_if_sole_owner(); }

  /// The `count` elements from `first` on, valid while this buffer lives.
  [[nodiscard]] View<T, Kind> slice(std::size_t first, std::size_t count) const& {
    return View<T, Kind>::slice(first, count);
  }
  /// A slice of a temporary buffer keeps the memory.
  [[nodiscard]] View<T, Kind> slice(std::size_t first, std::size_t count) const&& {
    return this->shared().slice(first, count);
  }

  // A buffer is always live, so a loop over it is spared the check that a view makes.
  // clang-format off
  T& operator[](std::size_t at) const requires(Kind == MemoryKind::pinned) {
    return reinterpret_cast<T*>(static_cast<char*>(this->memory_.base) + this->memory_.offset)[at];
  }
  // clang-format on

  /// A view that does not keep the memory, even if this buffer is a temporary.
  [[nodiscard]] View<T, Kind> view() const { return *this; }

 private:
  void release_if_sole_owner() const noexcept {
    if (this->memory_.block != nullptr && this->owner_.empty())
      detail::release(this->memory_.block);
  }
};

/// Pinned host memory: the host reads and writes it directly, and queues copy it without waiting.
template <class T>
using HostBuffer = Buffer<T, MemoryKind::pinned>;
/// A run of elements in pinned host memory.
template <class T>
using HostView = View<T, MemoryKind::pinned>;

}  // namespace stoker
