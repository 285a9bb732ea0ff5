#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/matrix.hpp"

namespace stoker::boost {

inline constexpr std::size_t kMostFeatures = 100'000;

/// Throws unless there are none, or one for each output of each row.
void require_base_margins(std::size_t count, std::size_t rows, std::size_t outputs);
/// Some rows of `width` numbers each. It is empty if `all` is.
Buffer<float> upload_rows(const Queue& queue, std::span<const float> all, std::size_t first,
                          std::size_t rows, std::size_t width);

/// Consecutive rows of the whole data.
struct Part {
  Matrix matrix;
  std::span<const float> labels{};        ///< a row's together
  std::span<const float> weights{};       ///< or empty
  std::uint64_t order = 0;                ///< among the parts of all ranks
  std::uint64_t first_row = 0;            ///< in the whole data
  std::size_t label_columns = 1;          ///< the targets, or the two bounds of a time
  std::span<const float> base_margins{};  ///< a row's together, or empty
  /// Each query's first row, and the end of the last; or empty. Its rows have one weight.
  std::span<const std::uint32_t> query_starts{};

  [[nodiscard]] float label(std::size_t row, std::size_t column = 0) const {
    return labels[row * label_columns + column];
  }
  [[nodiscard]] float weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
};

/// One rank's share of the data.
struct Table {
  /// Every rank must call it. Sets each part's `first_row`.
  Table(std::vector<Part> its_parts, std::size_t its_width, const Communicator& ranks);

  /// Calls `visit(label, weight, row_in_whole)` for each row.
  template <class Visit>
  void for_labels(const Visit& visit, std::size_t column = 0) const {
    for (const Part& part : parts) {
      for (std::size_t row = 0; row < part.matrix.rows; ++row)
        visit(part.label(row, column), part.weight(row), part.first_row + row);
    }
  }

  /// Calls `visit(part)` for runs of the rows, on several threads. If some throw, the error is that
  /// of the earliest run.
  void in_runs(std::size_t threads, const std::function<void(const Part&)>& visit) const;

  /// The parts of `count` of this rank's rows, from `first` on. They have no queries.
  [[nodiscard]] std::vector<Part> slice(std::size_t first, std::size_t count) const;
  [[nodiscard]] bool is_on_device() const;
  [[nodiscard]] bool is_sparse() const;
  /// The same table, with a copy of its sparse rows on the device.
  [[nodiscard]] Table uploaded(const Queue& queue) const;

  std::vector<Part> parts;
  std::size_t width;
  std::size_t rows = 0;
  std::uint64_t all_rows = 0;  ///< of every rank
  bool is_weighted = false;    ///< on any rank
  /// All parts of all ranks agree on these.
  std::size_t label_columns = 1;
  bool has_base_margins = false, has_queries = false;
  std::size_t all_parts = 0;
};

}  // namespace stoker::boost
