#include "data/cells.hpp"

#include <algorithm>
#include <limits>

namespace stoker::boost {

std::size_t floats_to_stage(const Queue& queue, std::size_t wanted) {
  constexpr std::size_t kFew = 1U << 16, kMost = 1U << 24;
  // Asking the driver would take longer than predicting a few rows.
  if (wanted <= kFew) return wanted;
  const Device& device = queue.device();
  const std::size_t spare =
      std::min(device.pool().available_bytes() / 8, device.info().max_allocation_bytes);
  return std::min(wanted, std::clamp(spare / sizeof(float), kFew, kMost));
}

Cells Cells::slice(std::size_t first, std::size_t count) const {
  Cells part = *this;
  part.rows = count;
  if (is_dense()) {
    part.values = values.slice(first * width, count * width);
  } else {
    part.row_starts = row_starts.slice(first, count + 1);
  }
  return part;
}

void Cells::spread(const Queue& queue, const View<std::int32_t>& places, std::size_t spread_width,
                   const std::function<void(std::size_t, const View<float>&)>& use) const {
  if (is_dense()) return use(0, values);
  const std::size_t run =
      std::max<std::size_t>(floats_to_stage(queue, rows * spread_width) / spread_width, 1);
  const Buffer<float> dense = queue.allocate<float>(run * spread_width, {"raw rows"});
  queue.fill(dense, std::numeric_limits<float>::quiet_NaN());
  for (std::size_t first = 0; first < rows; first += run) {
    const Cells own = slice(first, std::min(run, rows - first));
    own.visit(queue, "spread_cells", places, narrow(spread_width), 0U, dense);
    use(first, dense.slice(0, own.rows * spread_width));
    // Taking the entries out again costs far less than filling the rows.
    if (first + run < rows)
      own.visit(queue, "spread_cells", places, narrow(spread_width), 1U, dense);
  }
}

}  // namespace stoker::boost
