#include "data/matrix.hpp"

#include <algorithm>
#include <thread>

#include "parallel.hpp"

namespace stoker::boost {
namespace {

[[noreturn]] void refuse_indices() {
  throw InvalidArgument("the matrix's indices do not fit its shape");
}

void check_columns(const Matrix& matrix) {
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    std::int32_t last = -1;
    bool rise = true;
    for (std::int64_t at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
      rise &= last < matrix.columns[at];
      last = matrix.columns[at];
    }
    if (!rise || last >= static_cast<std::int64_t>(matrix.width)) refuse_indices();
  }
}

}  // namespace

void Matrix::check() const {
  if (is_dense()) {
    if ((on_device ? on_device->values.size() : values.size()) != rows * width) refuse_indices();
    return;
  }
  if (row_starts.size() != rows + 1 || row_starts.front() < 0 ||
      !std::ranges::is_sorted(row_starts) || columns.size() != values.size() ||
      static_cast<std::size_t>(row_starts.back()) > values.size())
    refuse_indices();
  const std::size_t runs = entries() / (1U << 21) + 1;
  in_parallel(runs, std::thread::hardware_concurrency(), [&](std::size_t run) {
    const std::size_t first = rows * run / runs;
    check_columns(slice(first, rows * (run + 1) / runs - first));
  });
}

Matrix Matrix::slice(std::size_t first, std::size_t count) const {
  Matrix part = *this;
  part.rows = count;
  if (on_device) part.on_device = on_device->slice(first, count);
  if (!is_dense()) {
    part.row_starts = row_starts.subspan(first, count + 1);
  } else if (!values.empty()) {
    part.values = values.subspan(first * width, count * width);
  }
  return part;
}

std::size_t Matrix::rows_within(std::size_t first, std::size_t most_entries) const {
  if (is_dense()) return std::min(rows - first, most_entries / width);
  const auto ends = row_starts.subspan(first + 1);
  const std::int64_t last = row_starts[first] + static_cast<std::int64_t>(most_entries);
  return std::ranges::upper_bound(ends, last) - ends.begin();
}

Cells Matrix::upload(const Queue& queue) const {
  if (is_dense()) return {rows, width, queue.upload(values, {"raw rows"})};
  const std::int64_t first = row_starts.front();
  return {rows,
          width,
          queue.upload(values.subspan(first, entries()), {"raw rows"}),
          queue.upload(row_starts, {"raw rows"}),
          queue.upload(columns.subspan(first, entries()), {"raw rows"}),
          first};
}

void Matrix::stream(const Queue& queue, std::size_t results,
                    const std::function<void(std::size_t, const Cells&)>& use) const {
  const std::size_t room = floats_to_stage(queue, entries() + rows * (results + 2));
  // Large enough for a transfer's full speed, and small beside the bins.
  const std::size_t floats = std::min(std::max<std::size_t>(entries() / 4, 1U << 20), room);
  // A sparse row's start takes two floats' room, and each entry's column one.
  const std::size_t most_rows = room / std::max<std::size_t>(results, is_dense() ? 1 : 2);
  const std::size_t most_entries = on_device ? entries() : floats / (is_dense() ? 1 : 2);
  for (std::size_t first = 0, count = 0; first < rows; first += count) {
    count = std::max<std::size_t>(std::min(most_rows, rows_within(first, most_entries)), 1);
    const Matrix run = slice(first, count);
    use(first, run.on_device ? *run.on_device : run.upload(queue));
  }
}

}  // namespace stoker::boost
