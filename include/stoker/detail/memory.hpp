#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "stoker/detail/forward.hpp"
#include "stoker/pool.hpp"

namespace stoker::detail {

/// An untyped run of bytes in a slab.
struct Memory {
  DeviceState* device = nullptr;
  memory::Block* block = nullptr;  ///< null for memory that the program allocated natively
  void* base = nullptr;            ///< the slab's address, or its cl_mem
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::uint32_t generation = 0;  ///< the block's, when it was allocated
};

[[noreturn]] STOKER_API void throw_buffer_is_gone();

/// Throws if the memory has gone back to the pool. A block starts with its generation, which each
/// free raises, and the pool never frees a block's record. So this is safe at any time.
inline void require_live(const Memory& memory) {
  if (memory.block != nullptr &&
      *reinterpret_cast<const std::uint32_t*>(memory.block) != memory.generation) {
    throw_buffer_is_gone();
  }
}

STOKER_API Memory allocate(const Queue& queue, MemoryKind kind, std::size_t count,
                           std::size_t element_bytes, const AllocationOptions& options, Site site);
STOKER_API void release(memory::Block* block) noexcept;
STOKER_API void declare_use(const Memory& memory, const Queue& queue);
STOKER_API void* device_address(const Memory& memory);
STOKER_API Memory slice(const Memory& memory, std::size_t first, std::size_t count,
                        std::size_t element_bytes);

/// One of several owners of a block, of which the last releases it. It takes the place of a
/// std::shared_ptr at half the size, since every buffer carries one and nearly all are empty.
class STOKER_API SharedOwner {
 public:
  SharedOwner() = default;
  /// Takes over the duty to release `block`.
  explicit SharedOwner(memory::Block* block);
  SharedOwner(const SharedOwner& other) noexcept : count_(other.count_) {
    if (count_ != nullptr) add_owner(count_);
  }
  SharedOwner& operator=(SharedOwner other) noexcept {
    swap(other);
    return *this;
  }
  ~SharedOwner() {
    if (count_ != nullptr) remove_owner(count_);
  }

  [[nodiscard]] bool empty() const { return count_ == nullptr; }
  void swap(SharedOwner& other) noexcept { std::swap(count_, other.count_); }

 private:
  struct Count;
  static void add_owner(Count* count) noexcept;
  static void remove_owner(Count* count) noexcept;

  Count* count_ = nullptr;
};

}  // namespace stoker::detail
