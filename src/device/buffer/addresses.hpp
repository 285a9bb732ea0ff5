#pragma once

#include <cstdint>
#include <optional>

#include "stoker/detail/memory.hpp"

/// Where runs of memory lie. Their bases alone do not tell: memory that the program has wrapped has
/// its own address as its base, even where it lies inside other memory.
namespace stoker::detail {

/// Its address. For OpenCL's device memory, which has none, its offset in the slab.
std::uintptr_t start_of(const Memory& memory);

/// How many bytes `other` starts after `one`, or nothing if they cannot meet.
std::optional<std::int64_t> distance(const Memory& one, const Memory& other);

/// Whether they share a byte.
bool overlap(const Memory& one, const Memory& other);

}  // namespace stoker::detail
