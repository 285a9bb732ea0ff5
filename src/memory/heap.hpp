#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "memory/block.hpp"

namespace stoker::memory {

/// Two-level segregated fit: the free blocks of some spans, found, split and merged in constant
/// time. Free neighbours are always merged. Not thread-safe.
class Heap {
 public:
  static constexpr std::size_t kMaxBytes = std::size_t{1} << 47U;

  /// A close fit of at least `bytes`, still in the heap; null if there is none.
  [[nodiscard]] Block* find(std::size_t bytes) const {
    const std::size_t own = class_of(bytes);
    // Its own class holds the closest fits, but also blocks that are too small.
    Block* best = nullptr;
    int looks = kMaxLooks;
    for (Block* block = lists_[own]; block != nullptr && looks-- > 0; block = block->links.next) {
      if (block->size == bytes) return block;
      if (block->size > bytes && (best == nullptr || block->size < best->size)) best = block;
    }
    if (best != nullptr) return best;
    std::size_t word = own / 64;
    std::uint64_t above = occupied_[word] & (~std::uint64_t{1} << (own % 64));
    if (above == 0) {
      const std::uint64_t words = occupied_words_ & (~std::uint64_t{1} << word);
      if (words == 0) return nullptr;
      word = static_cast<std::size_t>(std::countr_zero(words));
      above = occupied_[word];
    }
    return lists_[word * 64 + static_cast<std::size_t>(std::countr_zero(above))];
  }

  /// As `find`, but it misses no fit, however long that takes.
  [[nodiscard]] Block* search(std::size_t bytes) const;

  /// Takes `bytes` out of a free block, `skip` bytes in. What is left on either side stays free.
  Block* take(Block* block, std::size_t skip, std::size_t bytes) {
    if (spare_count_ < 2) add_spares();
    unlink(block);
    if (skip != 0) {
      Block* before = block;
      block = split(before, skip);
      link(before);
    }
    if (block->size != bytes) link(split(block, bytes));
    block->state = Block::live;
    block->tenant = {};
    return block;
  }

  /// Frees a block, and returns the block that it became part of.
  Block* give(Block* block) noexcept {
    if (Block* right = block->right; right != nullptr && right->state == Block::free) {
      unlink(right);
      absorb_right(block);
    }
    if (Block* left = block->left; left != nullptr && left->state == Block::free) {
      unlink(left);
      absorb_right(left);
      block = left;
    }
    link(block);
    return block;
  }

  /// Makes all of `span`, which starts at `offset` in its slab, one free block.
  void add(Span& span, std::size_t offset, Epoch epoch);
  /// `span` must be one free block.
  void remove(Span& span) noexcept;
  [[nodiscard]] std::size_t largest_free() const;

 private:
  static constexpr unsigned kStepBits = 5;  // 32 classes for each power of two
  static constexpr std::size_t kClasses = 48U << kStepBits;
  static constexpr int kMaxLooks = 4;

  static std::size_t class_of(std::size_t bytes) {
    const auto width = static_cast<unsigned>(std::bit_width(bytes | (1U << kStepBits)));
    const unsigned shift = width - kStepBits - 1;
    return (std::size_t{shift} << kStepBits) + (bytes >> shift);
  }

  void link(Block* block) {
    const std::size_t index = class_of(block->size);
    block->state = Block::free;
    block->links = {nullptr, lists_[index]};
    if (lists_[index] != nullptr) lists_[index]->links.previous = block;
    lists_[index] = block;
    occupied_[index / 64] |= std::uint64_t{1} << (index % 64);
    occupied_words_ |= std::uint64_t{1} << (index / 64);
  }

  void unlink(Block* block) {
    const auto [previous, next] = block->links;
    if (next != nullptr) next->links.previous = previous;
    if (previous != nullptr) {
      previous->links.next = next;
      return;
    }
    const std::size_t index = class_of(block->size);
    lists_[index] = next;
    occupied_[index / 64] &= ~(std::uint64_t{next == nullptr} << (index % 64));
    occupied_words_ &= ~(std::uint64_t{occupied_[index / 64] == 0} << (index / 64));
  }

  /// Cuts `block` after `bytes`, and returns the rest, which is in no list.
  Block* split(Block* block, std::size_t bytes) {
    Block* rest = take_spare();
    *rest = {.offset = block->offset + bytes, .state = Block::free, .size = block->size - bytes,
             .padding = 0, .span = block->span, .left = block, .right = block->right,
             .epoch = block->epoch, .links = {}};
    if (rest->right != nullptr) rest->right->left = rest;
    block->right = rest;
    block->size = bytes;
    return rest;
  }

  void absorb_right(Block* block) {
    Block* right = block->right;
    block->size += right->size;
    block->epoch = std::max(block->epoch, right->epoch);
    block->right = right->right;
    if (block->right != nullptr) block->right->left = block;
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

  struct Free {
    void operator()(void* chunk) const { std::free(chunk); }
  };

  std::uint64_t occupied_words_ = 0;
  Block* spares_ = nullptr;
  std::size_t spare_count_ = 0;
  std::array<std::uint64_t, kClasses / 64> occupied_{};
  std::array<Block*, kClasses> lists_{};
  std::vector<std::unique_ptr<void, Free>> chunks_;
};

}  // namespace stoker::memory
