#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "memory/poller.hpp"
#include "memory/pool.hpp"

namespace stoker::memory {
namespace {

constexpr std::size_t kKeepAll = SIZE_MAX;

}  // namespace

Block* Pool::allocate_slowly(Arena& arena, const Need& need) {
  for (;;) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) {
      // Threads that run out together would go on borrowing each other's spare blocks for ever.
      lock.lock();
      if (Block* block = reuse_own(arena, need)) return block;
      Block* grown = kept_bytes_ == 0 ? grow(arena, need, arena.held) : nullptr;
      if (grown != nullptr) return grown;
    }
    if (Block* block = reuse(arena, need)) return block;
    // A reserve is there to spare the program every driver call.
    if (totals_.reserved_bytes <= round_up(kept_bytes_, settings_.granule)) {
      if (Block* block = borrow(arena, need, Reach::anywhere)) return block;
    }
    // Idle slabs that are too small are swapped for one that fits. Those that are too large stay
    // while there is room, or a program that alternates between two sizes would swap for ever.
    const Holdings held = arena.held;
    return_idle_spans(kept_bytes_, need.room);
    if (Block* block = grow(arena, need, held)) return block;
    const std::size_t reserved = totals_.reserved_bytes;
    return_idle_spans(kept_bytes_);
    if (totals_.reserved_bytes < reserved) {
      if (Block* block = grow(arena, need, held)) return block;
    }
    if (Block* block = borrow(arena, need, Reach::partly_used)) return block;

    const std::vector<Use> outstanding = outstanding_uses();
    lock.unlock();
    for (const Use& use : outstanding) use.queue->wait(use.epoch);
    lock.lock();
    if (Block* block = reuse(arena, need)) return block;
    return_idle_spans(0);
    if (Block* block = grow(arena, need, held)) return block;
    if (Block* block = borrow(arena, need, Reach::anywhere)) return block;
    // Other threads have dropped more in the meantime.
    if (!outstanding.empty() && !outstanding_uses().empty()) continue;

    const auto handler = handler_;
    const bool at_limit = totals_.reserved_bytes + need.room > totals_.limit_bytes;
    lock.unlock();
    if (handler && handler(need.request.bytes)) continue;
    throw_out_of_memory(need.request.bytes,
                        at_limit ? "it would pass the pool's limit"
                                 : "the driver has no room, perhaps because of another process");
  }
}

Block* Pool::reuse_own(Arena& arena, const Need& need) {
  reclaim_pending(arena);
  const std::lock_guard lock(arena.lock);
  Block* block = settings_.pass_through ? nullptr : arena.search(need.room);
  return block == nullptr ? nullptr : carve(arena, block, need);
}

Block* Pool::reuse(Arena& arena, const Need& need) {
  if (Block* block = reuse_own(arena, need)) return block;
  for (const auto& other : arenas_) {
    if (other.get() != &arena) reclaim_pending(*other);
  }
  return_idle_spans(kKeepAll);
  if (Block* block = reuse_own(arena, need)) return block;
  return borrow(arena, need, Reach::suited);
}

Block* Pool::borrow(Arena& arena, const Need& need, Reach reach) {
  if (settings_.pass_through) return nullptr;
  if (Block* block = borrow_from(*reserve_, arena, need, Reach::anywhere)) return block;
  // An arena may borrow from itself, to put part of a span to another purpose.
  for (const auto& lender : arenas_) {
    if (lender.get() == reserve_ || (lender.get() == &arena && reach == Reach::suited)) continue;
    if (Block* block = borrow_from(*lender, arena, need, reach)) return block;
  }
  return nullptr;
}

Block* Pool::borrow_from(Arena& lender, Arena& arena, const Need& need, Reach reach) {
  std::unique_lock lending(lender.lock);
  Block* loan = reach == Reach::suited
                    ? lender.search(need.room)
                    : lender.search_anywhere(need.room, reach == Reach::anywhere);
  if (loan == nullptr) return nullptr;
  const Purpose purpose =
      reach == Reach::suited ? loan->span->purpose : Purpose{usual_tier(need.room)};
  // More than is needed, so that the borrower's next requests are hits.
  const std::size_t ample = round_up(arena.held.bytes_for(need.room) / 8 + 1, kPage);
  const std::size_t bytes = std::min(loan->size(), std::max(need.room, ample));
  // Small blocks go to the far end, where they do not cut the room of large ones in two.
  const std::size_t skip = purpose.tier == Tier::small ? loan->size() - bytes : 0;
  loan = lender.heap_of(*loan->span).take(loan, skip, bytes);
  loan->set(Block::lent);
  lending.unlock();

  const bool idle = lender.queue->poll(loan->epoch);
  const bool ordered =
      settings_.kind == MemoryKind::device && arena.queue->follows(*lender.queue, loan->epoch);
  if (!idle && !ordered) {
    lending.lock();
    lender.give(loan);
    return nullptr;
  }
  const std::lock_guard lock(arena.lock);
  arena.add_span(loan->span->slab, bytes, purpose, loan, idle ? 0 : arena.queue->stamp());
  return carve(arena, arena.spans.back()->first, need);
}

Block* Pool::grow(Arena& arena, const Need& need, const Holdings& held) {
  if (Block* block = grow_in_place(arena, need)) return block;
  const std::size_t limit = round_up(totals_.limit_bytes, settings_.granule);
  if (totals_.reserved_bytes + need.room > limit) return nullptr;
  const std::size_t most =
      std::min(limit - totals_.reserved_bytes,
               settings_.max_slab_bytes / settings_.granule * settings_.granule);
  const std::size_t ample = std::max(need.room, std::min(slab_size(need.room, held, limit), most));
  if (!settings_.pass_through && ample != need.room) {
    if (Block* block = add_slab(arena, ample, &need)) return block;
  }
  return add_slab(arena, need.room, &need);
}

/// Returns the block carved for `need` or, without one, the whole free slab. Null if the driver has
/// no room.
Block* Pool::add_slab(Arena& arena, std::size_t bytes, const Need* need) {
  const std::optional<backend::Slab> slab = upstream_->allocate(bytes);
  if (!slab) return nullptr;
  const Purpose purpose =
      need == nullptr ? Purpose{} : slab_purpose(need->room, totals_.limit_bytes);
  std::unique_lock lock(arena.lock);
  try {
    arena.add_span(*slab, bytes, purpose, nullptr, 0);
  } catch (const std::bad_alloc&) {
    lock.unlock();
    upstream_->release(*slab);
    throw;
  }
  note_growth(bytes);
  Block* whole = arena.spans.back()->first;
  return need == nullptr ? whole : carve(arena, whole, *need);
}

void Pool::note_growth(std::size_t bytes) {
  ++totals_.driver_allocations;
  totals_.reserved_bytes += bytes;
  totals_.peak_reserved_bytes = std::max(totals_.peak_reserved_bytes, totals_.reserved_bytes);
  most_reserved_bytes_ = std::max(most_reserved_bytes_, totals_.reserved_bytes);
}

void Pool::reclaim_pending(Arena& arena) const {
  std::unique_lock lock(arena.lock);
  std::vector<Block*> blocks = std::exchange(arena.pending, {});
  lock.unlock();
  if (blocks.empty()) return;

  // Only the holder of the pool's mutex touches a pending block's uses.
  const bool pinned = settings_.kind == MemoryKind::pinned;
  Poller poller;
  const auto still_busy = [&](const Block* block) {
    if (pinned && !poller.completed(*arena.queue, block->epoch)) return true;
    const Sharing* sharing = block->tenant.sharing;
    return sharing != nullptr && std::ranges::any_of(sharing->uses, [&](const Use& use) {
             return (pinned || !arena.queue->follows(*use.queue, use.epoch)) &&
                    !poller.completed(*use.queue, use.epoch);
           });
  };
  const auto ready = std::stable_partition(blocks.begin(), blocks.end(), still_busy);
  for (auto block = ready; block != blocks.end(); ++block) {
    const std::unique_ptr<Sharing> sharing(std::exchange((*block)->tenant.sharing, nullptr));
    const auto running = [](const Use& use) { return !use.queue->completed(use.epoch); };
    // Work that is merely ordered passes to the arena's queue, whose stamp covers its wait.
    if (sharing && std::ranges::any_of(sharing->uses, running))
      (*block)->epoch = arena.queue->stamp();
  }
  lock.lock();
  for (auto block = ready; block != blocks.end(); ++block) arena.give(*block);
  arena.pending.insert(arena.pending.begin(), blocks.begin(), ready);
}

/// Gives idle loans back to their lenders, and idle slabs and pieces to the driver while
/// `keep_bytes` remain. Given a `spare_from`, it spares all pieces, and the slabs of that size or
/// more.
void Pool::return_idle_spans(std::size_t keep_bytes, std::size_t spare_from) {
  const auto may_return = [&](const Span& span) {
    return span.lender != nullptr || (!span.mapping && span.bytes < spare_from &&
                                      totals_.reserved_bytes - span.bytes >= keep_bytes);
  };
  Poller poller;
  for (bool returned_loan = true; std::exchange(returned_loan, false);) {
    for (const auto& arena : arenas_) {
      std::unique_lock lock(arena->lock);
      std::erase_if(arena->maybe_empty,
                    [](Span* span) { return !(span->listed = is_empty(*span)); });
      for (Span* span : std::vector(arena->maybe_empty)) {
        if (!is_empty(*span) || !may_return(*span)) continue;
        const Epoch epoch = span->first->epoch;
        lock.unlock();
        poller.completed(*arena->queue, epoch);
        lock.lock();
        if (!is_empty(*span) || !arena->queue->completed(span->first->epoch)) continue;
        const std::unique_ptr<Span> removed = arena->remove_span(*span);
        lock.unlock();
        if (Block* loan = removed->lender) {
          const std::lock_guard lending(loan->span->arena->lock);
          loan->epoch = 0;
          loan->span->arena->give(loan);
          returned_loan = true;
        } else {
          upstream_->release(removed->slab);
          totals_.reserved_bytes -= removed->bytes;
          ++totals_.driver_frees;
        }
        lock.lock();
      }
    }
  }
  if (spare_from == SIZE_MAX) unmap_idle_pieces(SIZE_MAX, keep_bytes, nullptr);
  std::erase_if(arenas_, [](const auto& arena) { return arena->closed && arena->held.bytes == 0; });
}

/// For each queue, the last unfinished work on any block that is not live.
std::vector<Use> Pool::outstanding_uses() {
  std::vector<Use> uses;
  const auto add = [&](const std::shared_ptr<Progress>& queue, Epoch epoch) {
    if (!queue->completed(epoch)) merge(uses, *queue, epoch);
  };
  for (const auto& arena : arenas_) {
    const std::lock_guard lock(arena->lock);
    for (const auto& span : arena->spans) {
      for (const Block* block = span->first; block != nullptr; block = block->right) {
        if (block->state() == Block::live || block->state() == Block::lent) continue;
        add(arena->queue, block->epoch);
        if (block->state() == Block::free || block->tenant.sharing == nullptr) continue;
        for (const Use& use : block->tenant.sharing->uses) add(use.queue, use.epoch);
      }
    }
  }
  return uses;
}

void Pool::reserve(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  const bool allowed = bytes <= totals_.limit_bytes;
  while (allowed && !settings_.pass_through && totals_.reserved_bytes < bytes) {
    const std::size_t missing = round_up(bytes - totals_.reserved_bytes, settings_.granule);
    const std::size_t most = settings_.max_slab_bytes / settings_.granule * settings_.granule;
    if (add_slab(*reserve_, std::min(missing, most), nullptr) == nullptr) break;
  }
  if (allowed && (settings_.pass_through || totals_.reserved_bytes >= bytes)) {
    kept_bytes_ = bytes;
    return;
  }
  lock.unlock();
  throw_out_of_memory(bytes, allowed ? "the driver has no room" : "it would pass the pool's limit");
}

std::size_t Pool::trim() {
  const std::lock_guard lock(mutex_);
  const std::size_t before = totals_.reserved_bytes;
  kept_bytes_ = 0;
  for (const auto& arena : arenas_) {
    reclaim_pending(*arena);
    arena->held.slabs = 0;
  }
  return_idle_spans(0);
  most_reserved_bytes_ = totals_.reserved_bytes;
  traded_bytes_ = 0;
  return before - totals_.reserved_bytes;
}

void Pool::set_limit(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const bool is_lower = bytes < totals_.limit_bytes;
  totals_.limit_bytes = std::min(bytes, Heap::kMaxBytes);
  if (totals_.reserved_bytes > bytes) {
    return_idle_spans(0);
  } else if (is_lower) {
    // Slabs that were made under a higher limit are too large to share under this one.
    return_idle_spans(kept_bytes_);
  }
}

void Pool::on_out_of_memory(std::function<bool(std::size_t)> handler) {
  // The old handler dies after the lock is gone: it may own buffers or queues.
  const std::lock_guard lock(mutex_);
  handler_.swap(handler);
}

}  // namespace stoker::memory
