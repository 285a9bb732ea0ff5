#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "data/cells.hpp"

namespace stoker::boost {

/// Rows of floats that someone else owns, dense or in compressed sparse rows. NaN is missing, and
/// so is what a sparse row leaves out.
struct Matrix {
  std::size_t rows = 0;
  std::size_t width = 0;
  std::span<const float> values{};
  std::span<const std::int64_t> row_starts{};  ///< empty if dense
  std::span<const std::int32_t> columns{};     ///< rising within each row
  /// The same rows on the device. Dense ones then need no `values`.
  std::optional<Cells> on_device{};

  [[nodiscard]] bool is_dense() const { return row_starts.empty(); }
  /// The values that it stores, missing or not.
  [[nodiscard]] std::size_t entries() const {
    return is_dense() ? rows * width : row_starts.back() - row_starts.front();
  }

  /// Calls `visit(column, value)` for what a row of the host's holds in [first, end).
  template <class Visit>
  void for_cells(std::size_t row, std::size_t first, std::size_t end, const Visit& visit) const {
    if (is_dense()) {
      for (std::size_t column = first; column < end; ++column)
        visit(column, values[row * width + column]);
      return;
    }
    for (std::int64_t at = row_starts[row]; at < row_starts[row + 1]; ++at) {
      const auto column = static_cast<std::size_t>(columns[at]);
      if (column >= end) return;
      if (column >= first) visit(column, values[at]);
    }
  }

  /// Throws unless the spans fit together.
  void check() const;

  [[nodiscard]] Matrix slice(std::size_t first, std::size_t count) const;
  /// How many rows, from `first` on, store at most `most_entries` together. It may be none.
  [[nodiscard]] std::size_t rows_within(std::size_t first, std::size_t most_entries) const;
  /// A copy on the device, whose views keep their memory.
  [[nodiscard]] Cells upload(const Queue& queue) const;

  /// Calls `use(first_row, cells)` for one run of rows after another, which it uploads if it must.
  /// The runs leave room for the caller to hold `results` more floats for each row.
  void stream(const Queue& queue, std::size_t results,
              const std::function<void(std::size_t, const Cells&)>& use) const;
};

}  // namespace stoker::boost
