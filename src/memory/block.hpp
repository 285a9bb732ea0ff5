#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backend/virtual_memory.hpp"
#include "memory/progress.hpp"
#include "memory/slab_policy.hpp"

namespace stoker::memory {

struct Arena;
struct Block;

/// Which parts of a range of addresses have memory behind them. It needs the pool's mutex.
struct Mapping {
  std::unique_ptr<backend::AddressRange> addresses;
  std::map<std::size_t, std::size_t> pieces;  ///< the size of each, by its offset
  std::map<std::size_t, Block*> gaps;         ///< the unmapped blocks, by their offsets
};

/// Memory that one arena divides: an allocation from the driver, a loan from another arena, or a
/// range of addresses that is mapped as it is needed.
struct Span {
  Arena* arena = nullptr;
  Purpose purpose;
  backend::Slab slab;
  std::size_t bytes = 0;
  Block* lender = nullptr;  ///< the block that stands for a loan in the arena that made it
  Block* first = nullptr;
  bool listed = false;                 ///< among its arena's spans that may be empty
  std::size_t index = 0;               ///< among all its arena's spans
  std::unique_ptr<Mapping> mapping{};  ///< only for a range
};

/// Work on a queue other than the arena's own.
struct Use {
  static constexpr Epoch kUntilFreed = UINT64_MAX;

  std::shared_ptr<Progress> queue;
  Epoch epoch;
};

/// Keeps one use for each queue: the latest.
inline void merge(std::vector<Use>& uses, Progress& queue, Epoch epoch) {
  const auto same = std::find_if(uses.begin(), uses.end(),
                                 [&](const Use& use) { return use.queue.get() == &queue; });
  if (same == uses.end()) {
    uses.push_back({queue.shared_from_this(), epoch});
  } else {
    same->epoch = std::max(same->epoch, epoch);
  }
}

/// What only a few live blocks need.
struct Sharing {
  std::vector<Use> uses;
  std::size_t more_owners = 0;  ///< such as graphs; the last owner to let go frees the block
};

struct Label {
  const char* file;
  int line;
  std::string tag;
};

/// A run of bytes in a span. It fills one cache line, as a large pool is bound by cache misses.
struct alignas(64) Block {
  enum State : std::size_t {
    free,  ///< ready for the arena's queue
    live,
    pending,  ///< dropped, but work that the arena's queue could overtake still uses it
    lent,
    unmapped,  ///< addresses with no memory behind them
  };
  struct Links {
    Block** back;  ///< the pointer that points to this block
    Block* next;
  };
  struct Tenant {
    Sharing* sharing;  ///< owned; null while it has one owner, and one queue uses it
    std::uint32_t label;
    std::uint32_t padding;  ///< the bytes that were not asked for
  };

  /// Offsets are multiples of this, so that 32 bits reach across a slab of 1 TiB.
  static constexpr std::size_t kOffsetUnit = 256;
  static constexpr std::size_t kMaxSlabBytes = kOffsetUnit << 32U;

  /// From the start of the slab.
  [[nodiscard]] std::size_t offset() const { return offset_units * kOffsetUnit; }
  void set_offset(std::size_t bytes) {
    offset_units = static_cast<std::uint32_t>(bytes / kOffsetUnit);
  }
  [[nodiscard]] std::size_t size() const { return size_and_state >> 3U; }
  [[nodiscard]] State state() const { return State{size_and_state & 7U}; }
  [[nodiscard]] std::size_t requested() const { return size() - tenant.padding; }
  void set(std::size_t new_size, State new_state) { size_and_state = new_size << 3U | new_state; }
  void set(State new_state) { set(size(), new_state); }

  /// Raised by each free, and never reset, so that a view can tell that its buffer has gone.
  std::uint32_t generation;
  std::uint32_t offset_units;
  std::size_t size_and_state;  ///< one word, written whole: bit-fields stall the loads after them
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
};

inline bool is_empty(const Span& span) {
  return span.first->state() == Block::free && span.first->right == nullptr;
}

static_assert(sizeof(Block) == 64);
static_assert(offsetof(Block, generation) == 0, "detail::require_live reads it there");

}  // namespace stoker::memory
