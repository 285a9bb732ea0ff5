#pragma once

#include <cstddef>

#include "memory/pool.hpp"
#include "stoker/detail/memory.hpp"

/// The modes that STOKER_POOL turns on.
namespace stoker::detail {

struct PoolDebugging {
  bool check = false;
  bool pass_through = false;
  bool leaks = false;
  bool slabs = false;  ///< even where the pool could grow in place
};

extern const PoolDebugging kPoolDebugging;

void require_known_pool_modes();

/// Does nothing unless the report was asked for. `pool` must never be destroyed.
void report_leaks_at_exit(memory::Pool& pool);

/// Allocates between guard bytes, and poisons the contents.
Memory allocate_guarded(DeviceState& device, memory::Arena& arena, memory::Request request);

/// Waits for the block's work, reports damaged guards, and poisons it. It must then be freed.
void inspect_guarded(memory::Block& block) noexcept;

/// Throws once for any damage that was found since the last call.
void throw_if_guards_were_damaged();

}  // namespace stoker::detail
