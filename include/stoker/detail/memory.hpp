#pragma once

#include <cstddef>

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
};

STOKER_API Memory allocate(const Queue& queue, MemoryKind kind, std::size_t count,
                           std::size_t element_bytes, const AllocationOptions& options, Site site);
STOKER_API void release(memory::Block* block) noexcept;
STOKER_API void declare_use(const Memory& memory, const Queue& queue);
STOKER_API void* device_address(const Memory& memory);
STOKER_API Memory slice(const Memory& memory, std::size_t first, std::size_t count,
                        std::size_t element_bytes);

}  // namespace stoker::detail
