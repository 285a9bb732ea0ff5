#include "memory/arena.hpp"

namespace stoker::memory {

const Labels::Entry* Labels::add(Label label) {
  by_number_.reserve(std::bit_ceil(by_number_.size() + 1));
  const auto [entry, added] = numbers_.emplace(std::move(label), by_number_.size());
  if (added) by_number_.push_back(&entry->first);
  return &*entry;
}

Arena::~Arena() {
  for (const auto& span : spans) {
    for (Block* block = span->first; block != nullptr; block = block->right) {
      if (block->state() != Block::free) delete block->tenant.uses;
    }
  }
}

Block* Arena::search(std::size_t bytes) {
  if (usual_tier(bytes) == Tier::small) return heap(Tier::small).search(bytes);
  for (const Tier tier : {Tier::ordinary, Tier::small}) {
    if (Block* block = heap(tier).search(bytes)) return block;
  }
  return heap(Tier::dedicated).search(bytes, [&](const Block& block) {
    return bytes >= block.span->purpose.least_block;
  });
}

Block* Arena::search_anywhere(std::size_t bytes, bool breaks_empty) {
  const auto accepts = [&](const Block& block) { return breaks_empty || !is_empty(*block.span); };
  for (const Heap& each : heaps) {
    if (Block* block = each.search(bytes, accepts)) return block;
  }
  return nullptr;
}

void Arena::add_span(const backend::Slab& slab, std::size_t bytes, Purpose purpose, Block* lender,
                     Epoch epoch) {
  auto span = std::make_unique<Span>(Span{.arena = this,
                                          .purpose = purpose,
                                          .slab = slab,
                                          .bytes = bytes,
                                          .lender = lender,
                                          .listed = true,
                                          .index = spans.size()});
  const std::size_t room = std::bit_ceil(spans.size() + 1);
  spans.reserve(room);
  maybe_empty.reserve(room);
  heap_of(*span).add(*span, lender == nullptr ? 0 : lender->offset(), epoch);
  maybe_empty.push_back(span.get());
  spans.push_back(std::move(span));
  held.bytes += bytes;
  if (purpose.tier == Tier::small) held.small_bytes += bytes;
  if (lender == nullptr) ++held.slabs;
}

std::unique_ptr<Span> Arena::remove_span(Span& span) noexcept {
  heap_of(span).remove(span);
  std::erase(maybe_empty, &span);
  held.bytes -= span.bytes;
  if (span.purpose.tier == Tier::small) held.small_bytes -= span.bytes;
  spans.back()->index = span.index;
  std::swap(spans[span.index], spans.back());
  std::unique_ptr<Span> removed = std::move(spans.back());
  spans.pop_back();
  return removed;
}

}  // namespace stoker::memory
