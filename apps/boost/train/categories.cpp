#include "train/categories.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace stoker::boost {
namespace {

[[noreturn]] void refuse_code(std::size_t column, float code) {
  throw InvalidArgument(
      fmt::format("feature {} has categories, but {} is not a whole code", column, code));
}

/// These two count the rows that have each code. A column's counts lie from its entry in `starts`
/// on, and one that is not wanted has -1 there.
void count_on_host(const Table& table, const std::vector<std::int32_t>& starts,
                   std::span<std::int64_t> counts) {
  const auto is_wanted = [](std::int32_t start) { return start >= 0; };
  const std::size_t first = std::ranges::find_if(starts, is_wanted) - starts.begin();
  const std::size_t end = starts.rend() - std::find_if(starts.rbegin(), starts.rend(), is_wanted);
  for (const Part& part : table.parts) {
    for (std::size_t row = 0; row < part.matrix.rows; ++row) {
      if (part.weight(row) == 0) continue;
      part.matrix.for_cells(row, first, end, [&](std::size_t column, float code) {
        if (starts[column] < 0 || std::isnan(code)) return;
        if (code != std::floor(code)) refuse_code(column, code);
        ++counts[starts[column] + static_cast<std::size_t>(code)];
      });
    }
  }
}

void count_on_device(const Survey& survey, const std::vector<std::int32_t>& starts,
                     std::span<std::int64_t> counts) {
  const Queue& queue = survey.engine.queue;
  const Buffer<std::int32_t> places = queue.upload(starts);
  const Buffer<std::uint64_t> fraction = queue.upload(std::array{UINT64_MAX});
  const Buffer<std::uint32_t> own = queue.allocate<std::uint32_t>(counts.size(), {"bins"});
  queue.fill(own, 0);
  survey.on_device([&](const Cells& cells, const auto& weights, std::uint64_t /*first_row*/) {
    cells.visit(queue, "count_codes", weights, places, own, fraction);
  });
  if (const std::uint64_t found = queue.download(fraction)[0]; found != UINT64_MAX)
    refuse_code(found >> 32, std::bit_cast<float>(narrow(found)));
  std::ranges::copy(queue.download(own), counts.begin());
}

Categories most_frequent(std::span<const std::int64_t> counts) {
  constexpr std::size_t kMostCategories = 16 * layout::BINS_A_COLUMN;
  std::vector<float> codes;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] != 0) codes.push_back(static_cast<float>(code));
  }
  std::ranges::stable_sort(codes, std::greater(),
                           [&](float code) { return counts[static_cast<std::size_t>(code)]; });
  codes.resize(std::min(codes.size(), kMostCategories));
  std::ranges::sort(codes);
  constexpr std::int64_t kEnoughRows = 20, kFewCategories = 16;
  const auto is_frequent = [](std::int64_t count) { return count >= kEnoughRows; };
  return {std::move(codes), std::ranges::count_if(counts, is_frequent) > kFewCategories};
}

}  // namespace

std::vector<Categories> find_categories(const Survey& survey, const std::vector<Feature>& features,
                                        const FeatureRanges& ranges) {
  const auto codes_of = [&](std::size_t column) {
    const bool has_some = features[column].is_categorical() && ranges.present[column] != 0;
    return has_some ? static_cast<std::size_t>(ranges.most[column]) + 1 : 0;
  };
  constexpr std::size_t kCodesAtOnce = 1U << 22;
  std::vector<Categories> all(features.size());
  for (std::size_t first = 0, end = 0; first < all.size(); first = end) {
    std::vector<std::int32_t> starts(all.size(), -1);
    std::size_t codes = 0;
    for (; end < all.size() && codes < kCodesAtOnce; codes += codes_of(end++)) {
      if (codes_of(end) != 0) starts[end] = static_cast<std::int32_t>(codes);
    }
    if (codes == 0) continue;
    std::vector<std::int64_t> counts(codes);
    survey.is_on_device ? count_on_device(survey, starts, counts)
                        : count_on_host(survey.table, starts, counts);
    survey.engine.ranks.all_reduce(counts);
    for (std::size_t column = first; column < end; ++column) {
      if (starts[column] >= 0)
        all[column] = most_frequent(std::span(counts).subspan(starts[column], codes_of(column)));
    }
  }
  return all;
}

}  // namespace stoker::boost
