#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "memory/heap.hpp"
#include "stoker/pool.hpp"

namespace stoker::memory {

/// Held for tens of nanoseconds, mostly by one thread, and never across a driver call. Unlocking is
/// a plain store, which makes it half the cost of a mutex.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

/// One copy of each tag and source line, so that a block needs only a number.
class Labels {
 public:
  std::uint32_t find(Site site, std::string_view tag) {
    const Entry*& recent = recent_[static_cast<std::size_t>(site.line) % recent_.size()];
    if (recent == nullptr || recent->first.line != site.line || recent->first.file != site.file ||
        recent->first.tag != tag) {
      recent = add({site.file, site.line, std::string(tag)});
    }
    return recent->second;
  }
  const Label& operator[](std::uint32_t number) const { return *by_number_[number]; }

 private:
  using Entry = std::pair<const Label, std::uint32_t>;
  struct Order {
    bool operator()(const Label& a, const Label& b) const {
      if (a.file != b.file) return std::less<>()(a.file, b.file);
      return std::tie(a.line, a.tag) < std::tie(b.line, b.tag);
    }
  };

  const Entry* add(Label label);

  std::array<const Entry*, 64> recent_{};
  std::map<Label, std::uint32_t, Order> numbers_;
  std::vector<const Label*> by_number_;
};

/// One queue's part of a pool, so that queues share no lock until one of them runs out. Every free
/// block in it may be handed to that queue at once.
struct alignas(64) Arena {
  Arena(Pool& owner, std::shared_ptr<Progress> progress)
      : pool(owner), queue(std::move(progress)) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// These need `lock`.
  Heap& heap(Tier tier) { return heaps[static_cast<std::size_t>(tier)]; }
  Heap& heap_of(const Span& span) { return heap(span.purpose.tier); }
  /// A free block that suits a request of `bytes`, by the purposes of the spans; null if none does.
  Block* search(std::size_t bytes);
  /// A free block that can hold `bytes`, whatever its span is meant for. Unless `breaks_empty`, it
  /// leaves alone the spans that could go back to the driver.
  Block* search_anywhere(std::size_t bytes, bool breaks_empty);
  void give(Block* block) noexcept {
    block = heap_of(*block->span).give(block);
    if (block->left == nullptr && block->right == nullptr &&
        !std::exchange(block->span->listed, true)) {
      maybe_empty.push_back(block->span);
    }
  }
  /// Adds a slab from the driver or, if there is a `lender`, that block's part of one.
  void add_span(const backend::Slab& slab, std::size_t bytes, Purpose purpose, Block* lender,
                Epoch epoch);
  /// Makes these addresses its `range`, with nothing mapped.
  void add_range(std::unique_ptr<backend::AddressRange> addresses, std::size_t bytes);
  std::unique_ptr<Span> remove_span(Span& span) noexcept;

  Pool& pool;
  const std::shared_ptr<Progress> queue;

  SpinLock lock;
  std::atomic<std::size_t> live_bytes{0};  ///< written under `lock`, read by anyone
  /// While no arena's live bytes pass its watermark, the pool cannot be at a new peak.
  std::atomic<std::size_t> watermark{0};
  std::atomic<std::size_t> margin{0};  ///< added to the watermark once threads contend for the peak
  std::size_t live_blocks = 0;
  Labels labels;
  std::array<Heap, 3> heaps;
  std::vector<Block*> pending;
  std::vector<Span*> maybe_empty;  ///< has room for every span, so that freeing cannot fail
  std::vector<std::unique_ptr<Span>> spans;

  /// These need the pool's mutex.
  Holdings held;
  Span* range = nullptr;  ///< the span that grows and shrinks in place, while any of it is mapped
  bool closed = false;

 private:
  Span& insert(Span made, Epoch epoch);
};

}  // namespace stoker::memory
