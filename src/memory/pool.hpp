#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "memory/arena.hpp"
#include "stoker/pool.hpp"

namespace stoker::memory {

/// Where a pool gets its slabs.
class Upstream {
 public:
  virtual ~Upstream() = default;
  /// Empty if there is no room.
  virtual std::optional<backend::Slab> allocate(std::size_t bytes) = 0;
  virtual void release(const backend::Slab& slab) noexcept = 0;
  /// What this and other processes have left, if that can be known.
  virtual std::optional<std::size_t> free_bytes() { return std::nullopt; }
  /// Addresses to map memory into. Null if the driver cannot, and the pool then takes slabs.
  virtual std::unique_ptr<backend::AddressRange> reserve_addresses(std::size_t /*bytes*/) {
    return nullptr;
  }
};

struct PoolSettings {
  std::string name = "memory";  ///< as in `device memory of cuda:0`
  MemoryKind kind = MemoryKind::device;
  std::size_t total_bytes = Heap::kMaxBytes / 2;
  std::size_t max_slab_bytes = Block::kMaxSlabBytes;
  std::size_t granule = 256;  ///< slabs are aligned to it, and blocks are multiples of it
  bool has_addresses = true;  ///< otherwise alignment applies to the offset in the slab
  bool pass_through = false;  ///< every block is a slab of its own
};

struct Request {
  std::size_t bytes;  ///< above 0
  AllocationOptions options{};
  Site site = Site::here();
};

/// Queue-ordered reuse of one kind of memory. Thread-safe. The order of locks is the pool's mutex,
/// then one arena's lock.
class Pool {
 public:
  Pool(std::unique_ptr<Upstream> upstream, PoolSettings settings);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  /// No work may be using its memory.
  ~Pool();

  Arena& open(std::shared_ptr<Progress> queue);
  /// Its live blocks stay valid, and other arenas take over its free ones.
  void close(Arena& arena) noexcept;

  Block* allocate(Arena& arena, const Request& request);
  /// Only for its last owner.
  static void free(Block* block) noexcept;

  static void add_owner(Block& block);
  /// Takes one owner away, unless that is the last: then it returns false, and the block is to be
  /// freed.
  static bool remove_owner(Block& block) noexcept {
    return block.tenant.sharing != nullptr && remove_shared_owner(block);
  }
  /// Whether it has one owner, and no queue but `queue` or its arena's has been given work on it.
  static bool is_exclusive(Block& block, const Progress& queue);

  /// Call before giving `queue` work on `block`. If it returns true, call `note_use` afterwards.
  static bool prepare_use(Block& block, Progress& queue) {
    Progress& owner = *block.span->arena->queue;
    if (&owner != &queue) queue.follow(owner, block.epoch);
    return &owner != &queue;
  }
  static void note_use(Block& block, Progress& queue, Epoch epoch);
  /// Blocks until all the work so far that may touch `block` is done.
  static void wait_for_uses(Block& block);
  static Owner owner_of(const Block& block);

  [[nodiscard]] const PoolSettings& settings() const { return settings_; }
  PoolStatistics statistics();
  /// The statistics, less the two that take a look inside every arena.
  PoolStatistics totals();
  std::size_t available_bytes();
  std::vector<Owner> owners();
  void reset_peaks();
  void reserve(std::size_t bytes);
  std::size_t trim();
  void set_limit(std::size_t bytes);
  void on_out_of_memory(std::function<bool(std::size_t)> handler);

 private:
  /// A request, and the size of free block that can hold it at any address.
  struct Need {
    const Request& request;
    std::size_t size;
    std::size_t room;
  };

  /// Where a loan may come from.
  enum class Reach {
    suited,       ///< spans that are meant for blocks of its size
    partly_used,  ///< also others, if some block holds them already
    anywhere,
  };

  // pool.cpp: what a hit does.
  static bool remove_shared_owner(Block& block) noexcept;
  Block* carve(Arena& arena, Block* block, const Need& need) const;
  void note_peak(Arena& arena);
  std::size_t update_peak();

  // growth.cpp: what a miss does. All but the first need the mutex.
  Block* allocate_slowly(Arena& arena, const Need& need);
  Block* reuse_own(Arena& arena, const Need& need);
  Block* reuse(Arena& arena, const Need& need);
  Block* borrow(Arena& arena, const Need& need, Reach reach);
  Block* borrow_from(Arena& lender, Arena& arena, const Need& need, Reach reach);
  Block* grow(Arena& arena, const Need& need, const Holdings& held);
  Block* add_slab(Arena& arena, std::size_t bytes, const Need* need);
  void reclaim_pending(Arena& arena) const;
  void return_idle_spans(std::size_t keep_bytes, std::size_t spare_from = SIZE_MAX);
  std::vector<Use> outstanding_uses();

  void note_growth(std::size_t bytes);

  // mapping.cpp: what a miss does where an arena grows in place. All need the mutex.
  Block* grow_in_place(Arena& arena, const Need& need);
  bool map(Arena& arena, Block& gap, std::size_t bytes, std::size_t piece_bytes);
  void trade_idle_pieces(std::size_t bytes, const Block& gap);
  std::size_t unmap_idle_pieces(std::size_t bytes, std::size_t keep_bytes, const Block* beside);

  // report.cpp
  [[noreturn]] void throw_out_of_memory(std::size_t bytes, const std::string& cause);

  const std::unique_ptr<Upstream> upstream_;
  const PoolSettings settings_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Arena>> arenas_;
  Arena* reserve_;  ///< belongs to no queue, and lends what `reserve` obtained
  PoolStatistics totals_;
  std::size_t kept_bytes_ = 0;
  std::size_t most_reserved_bytes_ = 0;  ///< since the last trim, like the next
  std::size_t traded_bytes_ = 0;         ///< unmapped only to be mapped elsewhere
  std::function<bool(std::size_t)> handler_;
};

/// One line for each of the largest `most` owners.
std::string describe(const std::vector<Owner>& owners, std::size_t most);

}  // namespace stoker::memory
