#include "train/pages.hpp"

#include <algorithm>
#include <ranges>

namespace stoker::boost {
namespace {

constexpr std::size_t kWord = sizeof(std::int32_t);

/// What rows add to a page. A sparse page has one more word.
std::size_t bytes_of(const Matrix& rows, std::size_t stride) {
  return stride == layout::SPARSE ? (rows.entries() + rows.rows) * kWord : rows.rows * stride;
}

}  // namespace

PagePlan::PagePlan(const Queue& queue, const Table& table, const Bins& bins,
                   std::size_t promised_bytes)
    : stride(bins.are_sparse && table.is_sparse() ? std::size_t{layout::SPARSE} : bins.stride),
      bytes_a_page(queue.device().info().max_allocation_bytes),
      resident_bytes(SIZE_MAX) {
  // A sparse page counts its words in 31 bits.
  if (stride == layout::SPARSE) bytes_a_page = std::min(bytes_a_page, kWord << 30);
  std::size_t bytes = 0;
  for (const Part& part : table.parts) bytes += bytes_of(part.matrix, stride);
  constexpr std::size_t kLeastPage = 1U << 18, kMostPage = 1U << 28;
  if (bytes <= kLeastPage) return;
  const std::size_t available = queue.device().pool().available_bytes();
  const std::size_t room = available - std::min(available, promised_bytes);
  // The rest is for the raw rows on their way in, and then for the histograms.
  if (bytes <= room / 4 * 3) return;
  bytes_a_page = std::min(bytes_a_page, std::clamp(room / 8, kLeastPage, kMostPage));
  resident_bytes = room / 2;
}

std::vector<Page> PagePlan::cut(const Table& table, std::size_t shard, std::size_t first,
                                std::size_t count) const {
  const std::size_t empty_bytes = stride == layout::SPARSE ? kWord : 0;
  std::vector<Page> pages;
  pages.push_back({shard, 0, 0, empty_bytes});
  for (const Part& part : table.slice(first, count)) {
    for (std::size_t done = 0; done < part.matrix.rows;) {
      Page& page = pages.back();
      const auto fits = [&](std::size_t rows) {
        return page.count + rows == 1 ||
               page.bytes + bytes_of(part.matrix.slice(done, rows), stride) <= bytes_a_page;
      };
      const auto counts = std::views::iota(1U, narrow(part.matrix.rows - done + 1));
      const std::size_t taken = std::ranges::partition_point(counts, fits) - counts.begin();
      page.count += taken;
      page.bytes += bytes_of(part.matrix.slice(done, taken), stride);
      done += taken;
      if (done < part.matrix.rows)
        pages.push_back({shard, page.first + page.count, 0, empty_bytes});
    }
  }
  return pages;
}

}  // namespace stoker::boost
