#pragma once

#include <cstddef>

namespace stoker::bench {

/// A way to get device memory without Stoker: a peer of the pool. Every failure throws.
class BareAllocator {
 public:
  virtual ~BareAllocator() = default;
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* memory, std::size_t bytes) = 0;
};

/// What RMM's peer exports as `stoker_peer`: a pool that starts with `bytes`, for a CUDA stream.
using RmmEntry = BareAllocator*(void* stream, std::size_t bytes);

}  // namespace stoker::bench
