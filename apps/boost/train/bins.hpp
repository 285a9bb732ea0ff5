#pragma once

#include "data/table.hpp"
#include "train/parameters.hpp"

namespace stoker::boost {

/// How values become bins, and where each bin is in a histogram. It is the same on every rank, and
/// has only the features that can split.
struct Bins {
  Bins(const Engine& engine, const Table& table, const std::vector<Feature>& described,
       const Parameters& parameters);

  /// Bins rows of the table's width into a page of `page_stride`, from its row `first_row` on. In
  /// a sparse page their entries start at `first_word`.
  void apply(const Queue& queue, const Cells& raw, std::size_t page_stride, std::size_t first_row,
             std::size_t first_word, const View<std::uint8_t>& page) const;

  /// Cuts the features into runs that each take at most `most_cells`.
  [[nodiscard]] std::vector<layout::Window> windows(std::size_t most_cells) const;
  /// The fewest cells that can hold any one feature.
  [[nodiscard]] std::size_t least_window() const;

  std::size_t width;
  std::vector<layout::Feature> features;
  std::vector<float> edges;
  std::vector<std::int64_t> present;  ///< the training data's values, by column of the raw data
  bool are_sparse = false;            ///< whether the training rows are kept so
  std::size_t columns = 0;
  std::size_t stride = 0;  ///< of dense rows
  std::size_t cells = 0;   ///< of a histogram of all the features
  std::size_t set_words = 0;
  Buffer<layout::Feature> features_on_device;

 private:
  void lay_out_cells();
  /// Those that a window would start at, or end at, if it started or ended with this feature.
  [[nodiscard]] std::size_t first_cell_for(const layout::Feature& feature) const;
  [[nodiscard]] std::size_t end_cell_for(const layout::Feature& feature) const;

  Kernel find_bins_;
  Buffer<float> edges_;
  Buffer<std::uint32_t> column_features_, source_features_;
};

}  // namespace stoker::boost
