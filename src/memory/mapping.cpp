// Growth in place. An arena has one range of addresses, far larger than the device. The parts of it
// that have no memory behind them are blocks too, called gaps, which no request is ever given.

#include <algorithm>
#include <utility>

#include "base/numbers.hpp"
#include "memory/poller.hpp"
#include "memory/pool.hpp"

namespace stoker::memory {
namespace {

/// A piece goes back to the driver only when all of it is free, but each takes some 40 µs to map,
/// whatever its size.
std::size_t piece_size(std::size_t needed) {
  constexpr std::size_t kMostPieces = 16;
  return round_up(needed / kMostPieces, kPage);
}

/// So many bytes at the start of a gap.
struct Growth {
  Block* gap = nullptr;
  std::size_t bytes = SIZE_MAX;
};

/// The least that must be mapped for a free block of `needed` bytes, with the free neighbours of a
/// gap counted in. There must be no such block yet.
Growth least_growth(const Mapping& mapping, std::size_t needed) {
  const auto free_bytes = [](const Block* block) {
    return block != nullptr && block->state() == Block::free ? block->size() : 0;
  };
  Growth least;
  for (const auto& [offset, gap] : mapping.gaps) {
    const std::size_t missing = needed - free_bytes(gap->left);
    if (missing > gap->size() + free_bytes(gap->right)) continue;
    const std::size_t bytes = std::min(round_up(missing, kPage), gap->size());
    if (bytes < least.bytes) least = {gap, bytes};
  }
  return least;
}

using Piece = std::pair<std::size_t, std::size_t>;

/// The offset and size of each piece that lies wholly in the block, in order.
std::vector<Piece> pieces_in(const Block& block) {
  const auto& pieces = block.span->mapping->pieces;
  const std::size_t end = block.offset() + block.size();
  std::vector<Piece> inside;
  for (auto it = pieces.lower_bound(block.offset());
       it != pieces.end() && it->first + it->second <= end; ++it) {
    inside.emplace_back(*it);
  }
  return inside;
}

/// The free blocks of the arena's range that hold a page or more, largest first. It needs the lock.
std::vector<Block*> large_free_blocks(Arena& arena) {
  std::vector<Block*> blocks;
  static_cast<void>(arena.heap_of(*arena.range).search(kPage, [&](Block& block) {
    if (block.span == arena.range) blocks.push_back(&block);
    return false;
  }));
  std::ranges::reverse(blocks);
  return blocks;
}

/// Brings what is known of the work on those blocks up to date.
void poll_free_blocks(Arena& arena) {
  std::vector<Epoch> epochs;
  {
    const std::lock_guard lock(arena.lock);
    for (const Block* block : large_free_blocks(arena)) epochs.push_back(block->epoch);
  }
  Poller poller;
  for (const Epoch epoch : epochs) poller.completed(*arena.queue, epoch);
}

/// Makes a gap of neighbouring pieces in a free block. It needs the lock.
void cut_out(Arena& arena, Block* block, std::size_t start, std::size_t end) {
  auto& gaps = arena.range->mapping->gaps;
  Block* gap = arena.heap_of(*arena.range).make_gap(block, start - block->offset(), end - start);
  gaps.erase(end);
  gaps[gap->offset()] = gap;
}

void drop_range_if_unmapped(Arena& arena) {
  if (!arena.range->mapping->pieces.empty()) return;
  std::unique_lock lock(arena.lock);
  const std::unique_ptr<Span> removed = arena.remove_span(*arena.range);
  lock.unlock();
}

}  // namespace

/// Null if the request is for slabs, or if there is no room.
Block* Pool::grow_in_place(Arena& arena, const Need& need) {
  if (settings_.pass_through || usual_tier(need.room) == Tier::small) return nullptr;
  if (arena.range == nullptr) {
    // Live blocks never move, so gaps that are too small for a request may add up to a lot.
    constexpr std::size_t kAddressesForEachByte = 3;
    const std::size_t bytes = std::min(
        round_up(kAddressesForEachByte * settings_.total_bytes, kPage), Block::kMaxSlabBytes);
    auto addresses = upstream_->reserve_addresses(bytes);
    if (!addresses) return nullptr;
    const std::lock_guard lock(arena.lock);
    arena.add_range(std::move(addresses), bytes);
  }
  try {
    // Another thread of the same queue may take the new memory first.
    for (;;) {
      std::unique_lock lock(arena.lock);
      if (Block* block = arena.search(need.room)) return carve(arena, block, need);
      const Growth growth = least_growth(*arena.range->mapping, need.room);
      lock.unlock();
      if (growth.gap == nullptr) break;
      trade_idle_pieces(growth.bytes, *growth.gap);
      if (!map(arena, *growth.gap, growth.bytes, piece_size(need.room))) break;
    }
  } catch (...) {
    drop_range_if_unmapped(arena);
    throw;
  }
  drop_range_if_unmapped(arena);
  return nullptr;
}

/// Maps the first `bytes` of a gap, all of them or none.
bool Pool::map(Arena& arena, Block& gap, std::size_t bytes, std::size_t piece_bytes) {
  if (totals_.reserved_bytes + bytes > round_up(totals_.limit_bytes, settings_.granule))
    return false;
  Mapping& mapping = *arena.range->mapping;
  std::unique_lock lock(arena.lock);
  const std::size_t start = gap.offset();
  lock.unlock();

  std::map<std::size_t, std::size_t> added;
  const auto undo = [&] {
    for (const auto& [offset, size] : added) mapping.addresses->unmap(offset, size);
  };
  try {
    for (std::size_t offset = start; offset < start + bytes; offset += piece_bytes) {
      const std::size_t size = std::min(piece_bytes, start + bytes - offset);
      if (!mapping.addresses->map(offset, size)) {
        undo();
        return false;
      }
      added.emplace(offset, size);
    }
  } catch (...) {
    undo();
    throw;
  }
  mapping.pieces.merge(added);
  arena.held.add(Tier::ordinary, bytes);
  note_growth(bytes);

  lock.lock();
  mapping.gaps.erase(start);
  if (Block* rest = arena.heap_of(*arena.range).fill_gap(&gap, bytes))
    mapping.gaps[rest->offset()] = rest;
  return true;
}

/// Before the pool grows by `bytes` to a size that it has not had, it gives back idle pieces that
/// lie where they are of no use. A program that repeats itself would want them again in each round,
/// so the bytes that are ever traded are limited by the pool's size.
void Pool::trade_idle_pieces(std::size_t bytes, const Block& gap) {
  const std::size_t wanted = totals_.reserved_bytes + bytes;
  if (wanted <= most_reserved_bytes_ || traded_bytes_ >= most_reserved_bytes_) return;
  traded_bytes_ += unmap_idle_pieces(wanted - most_reserved_bytes_, kept_bytes_, &gap);
}

/// Unmaps free pieces whose work is done, until it has `bytes` or only `keep_bytes` are left, and
/// returns how many it has. It leaves the gap `beside`, and that gap's neighbours, as they are.
std::size_t Pool::unmap_idle_pieces(std::size_t bytes, std::size_t keep_bytes,
                                    const Block* beside) {
  const std::size_t most = totals_.reserved_bytes - std::min(keep_bytes, totals_.reserved_bytes);
  std::size_t unmapped = 0;
  for (const auto& arena : arenas_) {
    if (arena->range == nullptr || unmapped >= std::min(bytes, most)) continue;
    poll_free_blocks(*arena);
    std::vector<Piece> taken;
    std::unique_lock lock(arena->lock);
    for (Block* block : large_free_blocks(*arena)) {
      const bool is_spared = beside != nullptr && (block->left == beside || block->right == beside);
      if (is_spared || !arena->queue->completed(block->epoch)) continue;
      const std::size_t earlier = taken.size();
      std::vector<Piece> inside = pieces_in(*block);
      for (; !inside.empty() && unmapped < bytes && unmapped + inside.back().second <= most;
           inside.pop_back()) {
        unmapped += taken.emplace_back(inside.back()).second;
      }
      if (taken.size() != earlier)
        cut_out(*arena, block, taken.back().first, taken[earlier].first + taken[earlier].second);
    }
    lock.unlock();

    Mapping& mapping = *arena->range->mapping;
    for (const auto& [offset, size] : taken) {
      mapping.addresses->unmap(offset, size);
      mapping.pieces.erase(offset);
      arena->held.remove(Tier::ordinary, size);
      totals_.reserved_bytes -= size;
    }
    if (!taken.empty()) ++totals_.driver_frees;
    if (beside == nullptr || beside->span != arena->range) drop_range_if_unmapped(*arena);
  }
  return unmapped;
}

}  // namespace stoker::memory
