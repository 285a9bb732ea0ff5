#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "memory/progress.hpp"

namespace stoker::memory {

struct Arena;
struct Block;

/// Memory that one arena divides: an allocation from the driver, or a loan from another arena.
struct Span {
  Arena* arena = nullptr;
  backend::Slab slab;
  std::size_t bytes = 0;
  Block* lender = nullptr;  ///< the block that stands for a loan in the arena that made it
  Block* first = nullptr;
  bool listed = false;      ///< among its arena's spans that may be empty
  std::size_t index = 0;    ///< among all its arena's spans
};

/// Work on a queue other than the arena's own.
struct Use {
  static constexpr Epoch kUntilFreed = UINT64_MAX;

  std::shared_ptr<Progress> queue;
  Epoch epoch;
};

struct Label {
  const char* file;
  int line;
  std::string tag;
};

/// A run of bytes in a span. It fills one cache line, as a large pool is bound by cache misses.
struct alignas(64) Block {
  enum State : std::uint64_t {
    free,     ///< ready for the arena's queue
    live,
    pending,  ///< dropped, but work that the arena's queue could overtake still uses it
    lent,
  };
  struct Links {
    Block* previous;
    Block* next;
  };
  struct Tenant {
    const Label* label;
    std::vector<Use>* uses;  ///< owned; null if there are none
  };

  std::uint64_t offset : 56;  ///< from the start of the slab
  State state : 8;
  std::uint64_t size : 48;
  std::uint64_t padding : 16;  ///< the bytes of a live block that were not asked for
  Span* span;
  Block* left;
  Block* right;
  /// The last work of the arena's queue that may touch these bytes. For a live block it is the work
  /// of earlier tenants, which any other queue must wait for.
  Epoch epoch;
  union {
    Links links;    ///< while it is free
    Tenant tenant;  ///< otherwise
  };

  [[nodiscard]] std::size_t requested() const { return std::size_t{size} - padding; }
};

static_assert(sizeof(Block) == 64);

}  // namespace stoker::memory
