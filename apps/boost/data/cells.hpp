#pragma once

#include <cstdint>
#include <functional>

#include "kernels/engine.hpp"

namespace stoker::boost {

/// How many of `wanted` floats a buffer on their way to or from the device should hold at a time.
std::size_t floats_to_stage(const Queue& queue, std::size_t wanted);

/// Raw rows on a device, dense or in compressed sparse rows.
struct Cells {
  std::size_t rows = 0;
  std::size_t width = 0;
  View<float> values{};
  View<std::int64_t> row_starts{};  ///< empty if dense
  View<std::int32_t> columns{};
  std::int64_t first_entry = 0;  ///< what `row_starts` counts the first of `values` as

  [[nodiscard]] bool is_dense() const { return row_starts.empty(); }
  [[nodiscard]] Cells slice(std::size_t first, std::size_t count) const;

  /// Runs a kernel of cells.cl, whose parameters start with CELLS.
  template <class... Arguments>
  void visit(const Queue& queue, std::string_view kernel, const Arguments&... arguments) const {
    const Device device = queue.device();
    const std::size_t across = is_dense() ? width : device.info().sub_group_size;
    const std::size_t rows_an_item = is_dense() ? 128 : 1;
    queue.launch(program_of(device, Unit::cells).kernel(kernel),
                 {across, divide_up(rows, rows_an_item)}, values, row_starts, columns, first_entry,
                 narrow(rows), narrow(width), narrow(rows_an_item), arguments...);
  }

  /// Calls `use(first_row, values)` for runs of dense rows. Sparse rows are spread out to
  /// `spread_width`, each column to its entry in `places`, or to its own place if there are none. A
  /// place of -1 leaves the column out.
  void spread(const Queue& queue, const View<std::int32_t>& places, std::size_t spread_width,
              const std::function<void(std::size_t, const View<float>&)>& use) const;
};

}  // namespace stoker::boost
