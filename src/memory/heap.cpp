#include "memory/heap.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <mutex>
#include <new>

#include "base/numbers.hpp"

namespace stoker::memory {
namespace {

/// A view reads its block's generation however long ago the block's queue ended. So records are
/// never freed: those of a heap that has gone wait here for the next heap.
struct IdleChunks {
  std::mutex mutex;
  std::list<std::span<Block>> chunks;
};

IdleChunks& idle_chunks() {
  static auto* const idle = new IdleChunks;
  return *idle;
}

/// A list of one chunk of `count` records.
std::list<std::span<Block>> take_chunk(std::size_t count) {
  std::list<std::span<Block>> taken;
  IdleChunks& idle = idle_chunks();
  const std::lock_guard lock(idle.mutex);
  const auto found = std::ranges::find(idle.chunks, count, &std::span<Block>::size);
  if (found != idle.chunks.end()) {
    taken.splice(taken.end(), idle.chunks, found);
    return taken;
  }
  constexpr std::size_t kHugePage = 2 * kMiB;
  const std::size_t bytes = count * sizeof(Block);
  taken.emplace_back();
  auto* blocks =
      static_cast<Block*>(std::aligned_alloc(bytes == kHugePage ? bytes : alignof(Block), bytes));
  if (blocks == nullptr) throw std::bad_alloc();
  if (bytes == kHugePage) ::madvise(blocks, bytes, MADV_HUGEPAGE);
  std::uninitialized_value_construct_n(blocks, count);
  taken.back() = {blocks, count};
  return taken;
}

}  // namespace

Heap::~Heap() {
  if (chunks_.empty()) return;
  IdleChunks& idle = idle_chunks();
  const std::lock_guard lock(idle.mutex);
  idle.chunks.splice(idle.chunks.begin(), chunks_);
}

Block* Heap::search(std::size_t bytes) const {
  if (Block* block = find(bytes)) return block;
  Block* block = lists_[class_of(bytes)];
  while (block != nullptr && block->size() < bytes) block = block->links.next;
  return block;
}

void Heap::add(Span& span, std::size_t offset, Epoch epoch) {
  if (spare_count_ == 0) add_spares();
  span.first = take_spare();
  span.first->set_offset(offset);
  span.first->span = &span;
  span.first->left = span.first->right = nullptr;
  span.first->epoch = epoch;
  span.first->set(span.bytes, Block::free);
  link(span.first);
}

void Heap::remove(Span& span) noexcept {
  if (span.first->state() == Block::free) unlink(span.first);
  give_spare(span.first);
}

Block* Heap::make_gap(Block* block, std::size_t skip, std::size_t bytes) {
  const auto is_gap = [](const Block* it) {
    return it != nullptr && it->state() == Block::unmapped;
  };
  block = take(block, skip, bytes);
  if (is_gap(block->right)) absorb_right(block);
  if (is_gap(block->left)) {
    block = block->left;
    absorb_right(block);
  }
  block->set(Block::unmapped);
  block->epoch = 0;
  return block;
}

Block* Heap::fill_gap(Block* gap, std::size_t bytes) {
  if (spare_count_ == 0) add_spares();
  Block* rest = gap->size() == bytes ? nullptr : split(gap, bytes);
  if (rest != nullptr) {
    rest->set(Block::unmapped);
    rest->tenant = {};
  }
  give(gap);
  return rest;
}

std::size_t Heap::largest_free() const {
  const auto top = std::find_if(lists_.rbegin(), lists_.rend(), [](Block* list) { return list; });
  std::size_t largest = 0;
  for (Block* block = top == lists_.rend() ? nullptr : *top; block != nullptr;
       block = block->links.next) {
    largest = std::max<std::size_t>(largest, block->size());
  }
  return largest;
}

void Heap::add_spares() {
  // Chunks double up to a huge page, which spares a large pool its TLB misses.
  const std::size_t bytes = (4 * kKiB) << std::min<std::size_t>(chunks_.size(), 9);
  chunks_.splice(chunks_.end(), take_chunk(bytes / sizeof(Block)));
  const std::span<Block> blocks = chunks_.back();
  for (std::size_t index = blocks.size(); index-- > 0;) give_spare(&blocks[index]);
}

}  // namespace stoker::memory
