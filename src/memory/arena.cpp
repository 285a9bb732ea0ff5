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
      if (block->state() != Block::free) delete block->tenant.sharing;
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
  Span& span = insert({.purpose = purpose, .slab = slab, .bytes = bytes, .lender = lender}, epoch);
  span.listed = true;
  maybe_empty.push_back(&span);
  held.add(purpose.tier, bytes);
  if (lender == nullptr) ++held.slabs;
}

void Arena::add_range(std::unique_ptr<backend::AddressRange> addresses, std::size_t bytes) {
  const backend::Slab slab{addresses->base};
  auto mapping = std::make_unique<Mapping>(Mapping{std::move(addresses), {}, {{0, nullptr}}});
  range = &insert({.purpose = {}, .slab = slab, .bytes = bytes, .mapping = std::move(mapping)}, 0);
  range->mapping->gaps[0] = heap_of(*range).make_gap(range->first, 0, bytes);
}

Span& Arena::insert(Span made, Epoch epoch) {
  auto span = std::make_unique<Span>(std::move(made));
  span->arena = this;
  span->index = spans.size();
  const std::size_t room = std::bit_ceil(spans.size() + 1);
  spans.reserve(room);
  maybe_empty.reserve(room);
  heap_of(*span).add(*span, span->lender == nullptr ? 0 : span->lender->offset(), epoch);
  return *spans.emplace_back(std::move(span));
}

std::unique_ptr<Span> Arena::remove_span(Span& span) noexcept {
  heap_of(span).remove(span);
  std::erase(maybe_empty, &span);
  if (&span == range) {
    range = nullptr;
  } else {
    held.remove(span.purpose.tier, span.bytes);
  }
  spans.back()->index = span.index;
  std::swap(spans[span.index], spans.back());
  std::unique_ptr<Span> removed = std::move(spans.back());
  spans.pop_back();
  return removed;
}

}  // namespace stoker::memory
