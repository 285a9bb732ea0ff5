#pragma once

#include "train/gradients.hpp"

namespace stoker::boost {

/// The values of some `Rows`, on the device. A tree that was grown on other data needs them, as its
/// thresholds lie inside these rows' bins.
class RawRows {
 public:
  /// It needs the table no more.
  RawRows(const Engine& engine, const Table& table, std::shared_ptr<const Rows> rows);

  /// For each node, the sums of the pairs of all ranks' rows that end there. It waits.
  [[nodiscard]] std::vector<std::int64_t> sum_at_leaves(const Tree& tree,
                                                        const Gradients& gradients) const;
  /// To the rows' margins.
  void add_leaves(const Tree& tree) const;

 private:
  struct Run {
    const Page* page;
    std::size_t first;  ///< in the page
    Cells cells;
  };

  /// Runs a kernel of update.cl on all the rows. `of_page(page)` gives its argument with an element
  /// for each row, and `more` follow that.
  template <class OfPage, class... More>
  void walk(std::string_view kernel, const Tree& tree, const OfPage& of_page,
            const More&... more) const;

  const Engine& engine_;
  std::shared_ptr<const Rows> rows_;
  std::size_t width_;
  bool has_sparse_runs_ = false;
  std::vector<Run> runs_;
};

}  // namespace stoker::boost
