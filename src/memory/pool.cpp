#include "memory/pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace stoker::memory {

namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

Epoch last_epoch(const Use& use) {
  return use.epoch == Use::kUntilFreed ? use.queue->stamp() : use.epoch;
}

/// Needs the lock of the block's arena.
Sharing& sharing_of(Block& block) {
  if (block.tenant.sharing == nullptr) block.tenant.sharing = new Sharing;
  return *block.tenant.sharing;
}

}  // namespace

Pool::Pool(std::unique_ptr<Upstream> upstream, PoolSettings settings)
    : upstream_(std::move(upstream)), settings_(std::move(settings)) {
  reserve_ = &open(std::make_shared<Progress>(nullptr));
  totals_.limit_bytes = settings_.total_bytes;
}

Pool::~Pool() {
  for (const auto& arena : arenas_) {
    for (const auto& span : arena->spans) {
      if (span->mapping) {
        for (const auto& [offset, bytes] : span->mapping->pieces)
          span->mapping->addresses->unmap(offset, bytes);
      } else if (span->lender == nullptr) {
        upstream_->release(span->slab);
      }
    }
  }
}

Arena& Pool::open(std::shared_ptr<Progress> queue) {
  auto arena = std::make_unique<Arena>(*this, std::move(queue));
  const std::lock_guard lock(mutex_);
  return *arenas_.emplace_back(std::move(arena));
}

void Pool::close(Arena& arena) noexcept {
  const std::lock_guard lock(mutex_);
  arena.closed = true;
  if (arena.held.bytes != 0) return;
  std::erase_if(arenas_, [&](const auto& held) { return held.get() == &arena; });
}

Block* Pool::allocate(Arena& arena, const Request& request) {
  const std::size_t alignment = request.options.alignment;
  if ((alignment & (alignment - 1)) != 0) {
    throw InvalidArgument(fmt::format("the alignment {} is not a power of two", alignment));
  }
  const std::size_t granule = settings_.granule;
  const std::size_t slack = alignment > granule ? alignment - granule : 0;
  if (request.bytes > settings_.max_slab_bytes ||
      slack > settings_.max_slab_bytes - request.bytes) {
    throw_out_of_memory(request.bytes, fmt::format("one allocation holds at most {}",
                                                   format_bytes(settings_.max_slab_bytes)));
  }
  const std::size_t size =
      settings_.pass_through ? request.bytes : (request.bytes + granule - 1) & ~(granule - 1);
  const Need need{request, size, size + slack};

  Block* block = nullptr;
  if (!settings_.pass_through) {
    const std::lock_guard lock(arena.lock);
    block = arena.heap(usual_tier(need.room)).find(need.room);
    if (block == nullptr) block = arena.search(need.room);
    if (block != nullptr) block = carve(arena, block, need);
  }
  if (block == nullptr) block = allocate_slowly(arena, need);
  if (arena.live_bytes.load(kRelaxed) >
      arena.watermark.load(kRelaxed) + arena.margin.load(kRelaxed)) {
    note_peak(arena);
  }
  return block;
}

Block* Pool::carve(Arena& arena, Block* block, const Need& need) const {
  const Request& request = need.request;
  const std::uint32_t label = arena.labels.find(request.site, request.options.tag);
  std::size_t skip = 0;
  if (need.room != need.size) {
    const auto base = reinterpret_cast<std::uintptr_t>(block->span->slab.base);
    skip =
        -((settings_.has_addresses ? base : 0) + block->offset()) & (request.options.alignment - 1);
  }
  block = arena.heap_of(*block->span).take(block, skip, need.size);
  block->tenant = {nullptr, label, static_cast<std::uint32_t>(need.size - request.bytes)};
  arena.live_bytes.store(arena.live_bytes.load(kRelaxed) + request.bytes, kRelaxed);
  ++arena.live_blocks;
  return block;
}

void Pool::free(Block* block) noexcept {
  Arena& arena = *block->span->arena;
  Pool& pool = arena.pool;
  {
    const std::lock_guard lock(arena.lock);
    arena.live_bytes.store(arena.live_bytes.load(kRelaxed) - block->requested(), kRelaxed);
    --arena.live_blocks;
    ++block->generation;
    // Native work cannot be seen, so all that the queue has been given counts as a use.
    block->epoch = arena.queue->stamp();
    // The host does not wait its turn in a queue, so pinned memory must be wholly idle.
    const bool host_must_wait =
        pool.settings_.kind == MemoryKind::pinned && !arena.queue->completed(block->epoch);
    if (block->tenant.sharing == nullptr && !host_must_wait) {
      arena.give(block);
    } else {
      if (block->tenant.sharing != nullptr) {
        for (Use& use : block->tenant.sharing->uses) use.epoch = last_epoch(use);
      }
      block->set(Block::pending);
      arena.pending.push_back(block);
    }
  }
  if (pool.settings_.pass_through) pool.trim();
}

void Pool::add_owner(Block& block) {
  const std::lock_guard lock(block.span->arena->lock);
  ++sharing_of(block).more_owners;
}

bool Pool::remove_shared_owner(Block& block) noexcept {
  const std::lock_guard lock(block.span->arena->lock);
  std::size_t& more_owners = block.tenant.sharing->more_owners;
  if (more_owners == 0) return false;
  --more_owners;
  return true;
}

bool Pool::is_exclusive(Block& block, const Progress& queue) {
  const std::lock_guard lock(block.span->arena->lock);
  const Sharing& sharing = sharing_of(block);
  const auto is_own = [&](const Use& use) { return use.queue.get() == &queue; };
  return sharing.more_owners == 0 && std::ranges::all_of(sharing.uses, is_own);
}

void Pool::note_use(Block& block, Progress& queue, Epoch epoch) {
  const std::lock_guard lock(block.span->arena->lock);
  std::vector<Use>& uses = sharing_of(block).uses;
  std::erase_if(uses, [](const Use& use) { return use.queue->completed(use.epoch); });
  merge(uses, queue, epoch);
}

void Pool::wait_for_uses(Block& block) {
  Arena& arena = *block.span->arena;
  std::unique_lock lock(arena.lock);
  std::vector<Use> uses = sharing_of(block).uses;
  lock.unlock();
  uses.push_back({arena.queue, Use::kUntilFreed});
  for (const Use& use : uses) use.queue->wait(last_epoch(use));
}

Owner Pool::owner_of(const Block& block) {
  Arena& arena = *block.span->arena;
  const std::lock_guard lock(arena.lock);
  const Label& label = arena.labels[block.tenant.label];
  return {label.tag, label.file, label.line, 1, block.requested()};
}

void Pool::note_peak(Arena& arena) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock.owns_lock()) {
    update_peak();
  } else {
    // An exact peak would make every thread meet here, so give up a little of it instead.
    arena.margin.store(arena.live_bytes.load(kRelaxed) / 4, kRelaxed);
  }
}

std::size_t Pool::update_peak() {
  std::size_t live = 0;
  std::size_t busy_arenas = 0;
  for (const auto& arena : arenas_) {
    const std::size_t bytes = arena->live_bytes.load(kRelaxed);
    live += bytes;
    busy_arenas += bytes != 0 ? 1 : 0;
  }
  totals_.peak_live_bytes = std::max(totals_.peak_live_bytes, live);
  const std::size_t share =
      (totals_.peak_live_bytes - live) / std::max<std::size_t>(busy_arenas, 1);
  for (const auto& arena : arenas_) {
    const std::size_t bytes = arena->live_bytes.load(kRelaxed);
    arena->watermark.store(bytes == 0 ? 0 : bytes + share, kRelaxed);
  }
  return live;
}

}  // namespace stoker::memory
