#pragma once

#include "data/table.hpp"
#include "kernels/engine.hpp"
#include "train/parameters.hpp"

namespace stoker::boost {

/// How values become a row of bytes. It is the same on every rank, and has only the features that
/// can split.
struct Bins {
  Bins(const Engine& engine, const Table& table, const std::vector<Feature>& described,
       const Parameters& parameters);

  /// From dense rows of the table's width.
  void apply(const Queue& queue, const View<float>& raw, const View<std::uint8_t>& rows) const;

  /// Cuts the features into runs that each lie in `most_columns`, which is a number of whole
  /// blocks.
  [[nodiscard]] std::vector<layout::Window> windows(std::size_t most_columns) const;
  /// The fewest columns that can hold any one feature.
  [[nodiscard]] std::size_t least_window() const;

  std::size_t width;
  std::vector<layout::Feature> features;
  std::vector<float> edges;
  std::size_t columns = 0;
  std::size_t stride = 0;
  std::size_t set_words = 0;
  Buffer<layout::Feature> features_on_device;

 private:
  Kernel find_bins_;
  Buffer<float> edges_;
  Buffer<std::uint32_t> column_features_;
};

}  // namespace stoker::boost
