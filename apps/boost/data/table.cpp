#include "data/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "data/exact_sum.hpp"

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

void Matrix::check() const {
  const auto is_outside = [&](std::int32_t column) {
    return static_cast<std::size_t>(column) >= width;
  };
  const bool fits = is_dense() ? values.size() == rows * width
                               : row_starts.size() == rows + 1 && row_starts.front() >= 0 &&
                                     std::ranges::is_sorted(row_starts) &&
                                     columns.size() == values.size() &&
                                     static_cast<std::size_t>(row_starts.back()) <= values.size() &&
                                     std::ranges::none_of(columns, is_outside);
  if (!fits) throw InvalidArgument("the matrix's indices do not fit its shape");
}

void Matrix::stream(
    const Queue& queue, std::size_t results,
    const std::function<void(std::size_t, std::size_t, const View<float>&)>& use) const {
  // Large enough for a transfer's full speed, and small beside the bins.
  const std::size_t floats = std::clamp<std::size_t>(rows * width / 4, 1U << 20, 1U << 24);
  const std::size_t room = floats_to_stage(queue, rows * (width + results));
  const std::size_t run =
      std::min({rows, floats / width, std::max<std::size_t>(room / std::max(width, results), 1)});
  const Buffer<float> staged = queue.allocate<float>(run * width, {"raw rows"});
  std::vector<float> spread;
  for (std::size_t first = 0; first < rows; first += run) {
    const std::size_t count = std::min(run, rows - first);
    if (!is_dense()) {
      spread.assign(count * width, std::numeric_limits<float>::quiet_NaN());
      for (std::size_t row = 0; row < count; ++row) {
        for_cells(first + row, 0, width,
                  [&](std::size_t column, float value) { spread[row * width + column] = value; });
      }
    }
    const View<float> view = staged.slice(0, count * width);
    queue.upload(is_dense() ? values.subspan(first * width, count * width) : spread, view);
    use(first, count, view);
  }
}

void require_base_margins(std::size_t count, std::size_t rows, std::size_t outputs) {
  if (count != 0 && count != rows * outputs)
    throw InvalidArgument(
        fmt::format("there are {} base margins, for {} rows of {} outputs", count, rows, outputs));
}

Buffer<float> upload_rows(const Queue& queue, std::span<const float> all, std::size_t first,
                          std::size_t rows, std::size_t width) {
  return all.empty() ? Buffer<float>() : queue.upload(all.subspan(first * width, rows * width));
}

Table::Table(std::vector<Part> its_parts, std::size_t its_width, const Communicator& ranks)
    : parts(std::move(its_parts)), width(its_width) {
  if (width == 0 || width > kMostFeatures)
    throw InvalidArgument(
        fmt::format("the data has {} features, and may have 1 to {}", width, kMostFeatures));
  std::erase_if(parts, [](const Part& part) { return part.matrix.rows == 0; });
  struct Outline {
    std::uint64_t order, rows, label_columns, has_base_margins, has_queries;
  };
  std::vector<Outline> outlines;
  for (const Part& part : parts) {
    const std::size_t count = part.matrix.rows;
    part.matrix.check();
    if (part.matrix.width != width)
      throw InvalidArgument(
          fmt::format("the data has {} features, not {}", part.matrix.width, width));
    if (part.labels.size() != count * part.label_columns || part.label_columns == 0)
      throw InvalidArgument(
          fmt::format("there are {} labels for {} rows", part.labels.size(), count));
    if (!part.weights.empty() && part.weights.size() != count)
      throw InvalidArgument(
          fmt::format("there are {} weights for {} rows", part.weights.size(), count));
    const auto& starts = part.query_starts;
    if (!starts.empty() &&
        (starts.front() != 0 || starts.back() != count ||
         std::ranges::adjacent_find(starts, std::greater_equal()) != starts.end()))
      throw InvalidArgument(fmt::format("the queries do not divide the {} rows", count));
    outlines.push_back({part.order, count, part.label_columns, part.base_margins.empty() ? 0U : 1U,
                        starts.empty() ? 0U : 1U});
    rows += count;
    is_weighted = is_weighted || !part.weights.empty();
  }
  if (rows >= 1U << 31)
    throw InvalidArgument("one device takes fewer than 2^31 rows; use more ranks or workers");
  is_weighted = reduced(ranks, int{is_weighted}) != 0;
  outlines = ranks.all_gather(outlines).values;
  if (outlines.empty()) throw InvalidArgument("the data has no rows");
  const Outline& first = outlines.front();
  for (const Outline& other : outlines) {
    all_rows += other.rows;
    for (Part& part : parts) part.first_row += other.order < part.order ? other.rows : 0;
    if (other.label_columns != first.label_columns ||
        other.has_base_margins != first.has_base_margins || other.has_queries != first.has_queries)
      throw InvalidArgument("the data's parts differ in their targets, base margins or queries");
  }
  label_columns = first.label_columns;
  has_base_margins = first.has_base_margins != 0;
  has_queries = first.has_queries != 0;
  all_parts = outlines.size();
  if (all_rows >= std::uint64_t{1} << 33)
    throw InvalidArgument("the sums hold fewer than 2^33 rows; train on a sample");
}

}  // namespace stoker::boost
