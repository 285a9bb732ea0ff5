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

void Arena::add_span(const backend::Slab& slab, std::size_t offset, std::size_t bytes,
                     Block* lender, Epoch epoch) {
  auto span = std::make_unique<Span>(Span{.arena = this,
                                          .slab = slab,
                                          .bytes = bytes,
                                          .lender = lender,
                                          .listed = true,
                                          .index = spans.size()});
  const std::size_t room = std::bit_ceil(spans.size() + 1);
  spans.reserve(room);
  maybe_empty.reserve(room);
  heap.add(*span, offset, epoch);
  maybe_empty.push_back(span.get());
  spans.push_back(std::move(span));
  span_bytes += bytes;
}

std::unique_ptr<Span> Arena::remove_span(Span& span) noexcept {
  heap.remove(span);
  std::erase(maybe_empty, &span);
  span_bytes -= span.bytes;
  spans.back()->index = span.index;
  std::swap(spans[span.index], spans.back());
  std::unique_ptr<Span> removed = std::move(spans.back());
  spans.pop_back();
  return removed;
}

}  // namespace stoker::memory
