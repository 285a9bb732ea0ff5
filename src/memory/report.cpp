#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "memory/pool.hpp"

namespace stoker::memory {

PoolStatistics Pool::totals() {
  const std::lock_guard lock(mutex_);
  totals_.live_bytes = update_peak();
  return totals_;
}

PoolStatistics Pool::statistics() {
  PoolStatistics statistics = totals();
  const std::lock_guard lock(mutex_);
  for (const auto& arena : arenas_) {
    const std::lock_guard arena_lock(arena->lock);
    statistics.live_blocks += arena->live_blocks;
    for (const Heap& heap : arena->heaps)
      statistics.largest_free_bytes = std::max(statistics.largest_free_bytes, heap.largest_free());
  }
  return statistics;
}

std::size_t Pool::available_bytes() {
  // The mutex keeps slabs from coming or going between the two readings.
  const std::lock_guard lock(mutex_);
  const std::size_t limit = totals_.limit_bytes;
  const std::size_t free = std::min(upstream_->free_bytes().value_or(limit), limit);
  const std::size_t reach = std::min(limit, totals_.reserved_bytes + free);
  return reach - std::min(reach, update_peak());
}

void Pool::reset_peaks() {
  const std::lock_guard lock(mutex_);
  for (const auto& arena : arenas_) arena->margin = 0;
  totals_.peak_live_bytes = 0;
  totals_.peak_reserved_bytes = totals_.reserved_bytes;
  update_peak();
}

std::vector<Owner> Pool::owners() {
  const std::lock_guard lock(mutex_);
  std::map<std::tuple<std::string_view, std::string_view, int>, Owner> by_label;
  for (const auto& arena : arenas_) {
    const std::lock_guard arena_lock(arena->lock);
    for (const auto& span : arena->spans) {
      for (const Block* block = span->first; block != nullptr; block = block->right) {
        if (block->state() != Block::live) continue;
        const Label& label = arena->labels[block->tenant.label];
        Owner& owner = by_label[{label.tag, label.file, label.line}];
        if (owner.blocks++ == 0) owner = {label.tag, label.file, label.line, 1, 0};
        owner.bytes += block->requested();
      }
    }
  }
  std::vector<Owner> owners;
  owners.reserve(by_label.size());
  for (auto& [label, owner] : by_label) owners.push_back(std::move(owner));
  std::stable_sort(owners.begin(), owners.end(),
                   [](const Owner& a, const Owner& b) { return a.bytes > b.bytes; });
  return owners;
}

std::string describe(const std::vector<Owner>& owners, std::size_t most) {
  std::string text;
  for (std::size_t index = 0; index < std::min(most, owners.size()); ++index) {
    const Owner& owner = owners[index];
    text += fmt::format("\n  {} in {} block{} from {}:{}{}", format_bytes(owner.bytes),
                        owner.blocks, owner.blocks == 1 ? "" : "s", owner.file, owner.line,
                        owner.tag.empty() ? "" : fmt::format(" ({})", owner.tag));
  }
  return text;
}

void Pool::throw_out_of_memory(std::size_t bytes, const std::string& cause) {
  const PoolStatistics now = statistics();
  const std::string largest = describe(owners(), 5);
  throw OutOfMemory(fmt::format(
      "cannot allocate {} of {}: {}. Live: {}; reserved: {}; largest free block: {}; limit: {}. "
      "Drop some buffers or work in smaller batches.{}{}",
      format_bytes(bytes), settings_.name, cause, format_bytes(now.live_bytes),
      format_bytes(now.reserved_bytes), format_bytes(now.largest_free_bytes),
      format_bytes(now.limit_bytes), largest.empty() ? "" : " The largest owners:", largest));
}

}  // namespace stoker::memory
