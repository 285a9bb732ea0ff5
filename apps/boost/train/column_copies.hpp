#pragma once

#include "train/rows.hpp"

namespace stoker::boost {

/// Copies of the columns that the trees split most, each in a run of its own. Parting a node reads
/// one byte of each row, and in the rows themselves that costs a cache line each. The copies only
/// save time.
class ColumnCopies {
 public:
  /// It makes none of sparse rows, or where memory is short.
  ColumnCopies(const Engine& engine, const Bins& bins, const Rows& rows);

  /// Takes note of a finished tree, and now and then copies other columns.
  void learn_from(const Tree& tree);

  /// Each column's place among the copies, or -1. Both of these are empty if there are none.
  [[nodiscard]] View<std::int32_t> places() const { return places_; }
  [[nodiscard]] View<std::uint8_t> of_page(std::size_t page) const {
    return copies_.empty() ? View<std::uint8_t>() : copies_[page].view();
  }

 private:
  void copy_most_used();

  const Engine& engine_;
  const Bins& bins_;
  const Rows& rows_;
  std::vector<double> uses_;  ///< by column: the cover of its splits
  std::vector<std::uint32_t> copied_;
  std::size_t trees_ = 0, next_review_ = 4;
  Buffer<std::int32_t> places_;
  std::vector<Buffer<std::uint8_t>> copies_;
};

}  // namespace stoker::boost
