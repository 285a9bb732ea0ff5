#include "data/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/exact_sum.hpp"
#include "parallel.hpp"

namespace stoker::boost {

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

std::vector<Part> Table::slice(std::size_t first, std::size_t count) const {
  std::vector<Part> found;
  for (const Part& part : parts) {
    const std::size_t own = part.matrix.rows, skipped = std::min(first, own);
    const std::size_t taken = std::min(count, own - skipped);
    first -= skipped;
    count -= taken;
    if (taken == 0) continue;
    const auto of_rows = [&](std::span<const float> all) {
      return all.subspan(all.size() / own * skipped, all.size() / own * taken);
    };
    found.push_back({part.matrix.slice(skipped, taken), of_rows(part.labels), of_rows(part.weights),
                     part.order, part.first_row + skipped, part.label_columns,
                     of_rows(part.base_margins)});
  }
  return found;
}

void Table::in_runs(std::size_t threads, const std::function<void(const Part&)>& visit) const {
  constexpr std::size_t kRowsWorthAThread = 1U << 16;
  const std::size_t runs = std::min(threads, rows / kRowsWorthAThread + 1);
  in_parallel(runs, runs, [&](std::size_t run) {
    const std::size_t first = rows * run / runs;
    for (const Part& part : slice(first, rows * (run + 1) / runs - first)) visit(part);
  });
}

bool Table::is_on_device() const {
  return std::ranges::any_of(parts, [](const Part& it) { return it.matrix.on_device.has_value(); });
}

bool Table::is_sparse() const {
  return std::ranges::none_of(parts, [](const Part& it) { return it.matrix.is_dense(); });
}

Table Table::uploaded(const Queue& queue) const {
  Table copy = *this;
  for (Part& part : copy.parts) {
    if (!part.matrix.is_dense()) part.matrix.on_device = part.matrix.upload(queue);
  }
  return copy;
}

}  // namespace stoker::boost
