#include "memory/heap.hpp"

#include <sys/mman.h>

#include <new>

#include "base/numbers.hpp"

namespace stoker::memory {

Block* Heap::search(std::size_t bytes) const {
  if (Block* block = find(bytes)) return block;
  Block* block = lists_[class_of(bytes)];
  while (block != nullptr && block->size() < bytes) block = block->links.next;
  return block;
}

void Heap::add(Span& span, std::size_t offset, Epoch epoch) {
  if (spare_count_ == 0) add_spares();
  span.first = take_spare();
  *span.first = {0, offset, &span, nullptr, nullptr, epoch, {}};
  span.first->set(span.bytes, Block::free);
  link(span.first);
}

void Heap::remove(Span& span) noexcept {
  unlink(span.first);
  give_spare(span.first);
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
  constexpr std::size_t kHugePage = 2 * kMiB;
  const std::size_t bytes = (4 * kKiB) << std::min<std::size_t>(chunks_.size(), 9);
  std::unique_ptr<void, Free> chunk(
      std::aligned_alloc(bytes == kHugePage ? bytes : alignof(Block), bytes));
  if (!chunk) throw std::bad_alloc();
  if (bytes == kHugePage) ::madvise(chunk.get(), bytes, MADV_HUGEPAGE);
  auto* blocks = static_cast<Block*>(chunks_.emplace_back(std::move(chunk)).get());
  for (std::size_t index = bytes / sizeof(Block); index-- > 0;)
    give_spare(new (blocks + index) Block);
}

}  // namespace stoker::memory
