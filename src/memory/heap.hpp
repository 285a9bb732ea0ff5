#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <list>
#include <span>

#include "memory/block.hpp"

namespace stoker::memory {

/// Two-level segregated fit: the free blocks of some spans, found, split and merged in constant
/// time. Free neighbours are always merged. Not thread-safe.
class Heap {
 public:
  static constexpr std::size_t kMaxBytes = std::size_t{1} << 47U;

  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  /// A close fit of at least `bytes`, still in the heap; null if there is none.
  [[nodiscard]] Block* find(std::size_t bytes) const {
    const std::size_t own = class_of(bytes);
    // Its own class holds the closest fits, but also blocks that are too small.
    if (lists_[own] != nullptr && lists_[own]->size() >= bytes) return lists_[own];
    return first_above(own);
  }

  /// As `find`, but it misses no fit, however long that takes.
  [[nodiscard]] Block* search(std::size_t bytes) const;

  /// The closest fit among the blocks that `accepts` takes.
  template <class Accepts>
  [[nodiscard]] Block* search(std::size_t bytes, const Accepts& accepts) const {
    std::size_t index = class_of(bytes);
    for (Block* block = lists_[index];; index = class_of(block->size())) {
      for (; block != nullptr; block = block->links.next) {
        if (block->size() >= bytes && accepts(*block)) return block;
      }
      block = first_above(index);
      if (block == nullptr) return nullptr;
    }
  }

  /// Takes `bytes` out of a free block, `skip` bytes in. What is left on either side stays free.
  Block* take(Block* block, std::size_t skip, std::size_t bytes) {
    if (spare_count_ < 2) add_spares();
    unlink(block);
    if (skip != 0) {
      Block* before = block;
      block = split(before, skip);
      link(before);
    }
    if (block->size() != bytes) link(split(block, bytes));
    block->set(Block::live);
    block->tenant = {};
    return block;
  }

  /// Frees a block, and returns the block that it became part of.
  Block* give(Block* block) noexcept {
    if (Block* right = block->right; right != nullptr && right->state() == Block::free) {
      unlink(right);
      absorb_right(block);
    }
    if (Block* left = block->left; left != nullptr && left->state() == Block::free) {
      unlink(left);
      absorb_right(left);
      block = left;
    }
    link(block);
    return block;
  }

  /// Makes all of `span`, which starts at `offset` in its slab, one free block.
  void add(Span& span, std::size_t offset, Epoch epoch);
  /// `span` must be one block, which is free or unmapped.
  void remove(Span& span) noexcept;
  /// Makes part of a free block unmapped, and returns the unmapped block that it became part of.
  Block* make_gap(Block* block, std::size_t skip, std::size_t bytes);
  /// Makes the first `bytes` of an unmapped block free. Returns the rest of it, or null.
  Block* fill_gap(Block* gap, std::size_t bytes);
  [[nodiscard]] std::size_t largest_free() const;

 private:
  static constexpr unsigned kStepBits = 5;  // 32 classes for each power of two
  static constexpr std::size_t kClasses = 48U << kStepBits;

  static std::size_t class_of(std::size_t bytes) {
    const auto width = static_cast<unsigned>(std::bit_width(bytes | (1U << kStepBits)));
    const unsigned shift = width - kStepBits - 1;
    return (std::size_t{shift} << kStepBits) + (bytes >> shift);
  }

  /// The head of the lowest class above `index` that has any block.
  [[nodiscard]] Block* first_above(std::size_t index) const {
    std::size_t word = index / 64;
    std::uint64_t above = occupied_[word] & (~std::uint64_t{1} << (index % 64));
    if (above == 0) {
      const std::uint64_t words = occupied_words_ & (~std::uint64_t{1} << word);
      if (words == 0) return nullptr;
      word = static_cast<std::size_t>(std::countr_zero(words));
      above = occupied_[word];
    }
    return lists_[word * 64 + static_cast<std::size_t>(std::countr_zero(above))];
  }

  /// Sizes are as good as random, so a branch on a null pointer would often be mispredicted. Writes
  /// through one go here instead.
  Block* or_sink(Block* block) { return block != nullptr ? block : &sink_; }

  void link(Block* block) {
    const std::size_t index = class_of(block->size());
    block->set(Block::free);
    block->links = {&lists_[index], lists_[index]};
    or_sink(lists_[index])->links.back = &block->links.next;
    lists_[index] = block;
    occupied_[index / 64] |= std::uint64_t{1} << (index % 64);
    occupied_words_ |= std::uint64_t{1} << (index / 64);
  }

  void unlink(Block* block) {
    const auto [back, next] = block->links;
    *back = next;
    or_sink(next)->links.back = back;
    const std::size_t index = class_of(block->size());
    occupied_[index / 64] &= ~(std::uint64_t{lists_[index] == nullptr} << (index % 64));
    occupied_words_ &= ~(std::uint64_t{occupied_[index / 64] == 0} << (index / 64));
  }

  /// Cuts `block` after `bytes`, and returns the rest, which is in no list.
  Block* split(Block* block, std::size_t bytes) {
    Block* rest = take_spare();
    rest->set(block->size() - bytes, Block::free);
    rest->set_offset(block->offset() + bytes);
    rest->span = block->span;
    rest->left = block;
    rest->right = block->right;
    rest->epoch = block->epoch;
    or_sink(rest->right)->left = rest;
    block->right = rest;
    block->set(bytes, Block::free);
    return rest;
  }

  void absorb_right(Block* block) {
    Block* right = block->right;
    block->set(block->size() + right->size(), Block::free);
    block->epoch = std::max(block->epoch, right->epoch);
    block->right = right->right;
    or_sink(block->right)->left = block;
    give_spare(right);
  }

  Block* take_spare() {
    Block* block = spares_;
    spares_ = block->right;
    --spare_count_;
    return block;
  }
  void give_spare(Block* block) {
    block->right = spares_;
    spares_ = block;
    ++spare_count_;
  }
  void add_spares();

  Block sink_{};
  std::uint64_t occupied_words_ = 0;
  Block* spares_ = nullptr;
  std::size_t spare_count_ = 0;
  std::array<std::uint64_t, kClasses / 64> occupied_{};
  std::array<Block*, kClasses> lists_{};
  std::list<std::span<Block>> chunks_;  ///< the records of its blocks
};

}  // namespace stoker::memory
