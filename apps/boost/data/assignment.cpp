#include "data/assignment.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace stoker::boost {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::size_t place_among(const std::vector<std::string_view>& names, std::string_view name,
                        std::string_view what) {
  const auto nearest = std::ranges::min_element(
      names, {}, [&](std::string_view known) { return edit_distance(name, known); });
  if (*nearest == name) return static_cast<std::size_t>(nearest - names.begin());
  throw InvalidArgument(fmt::format("the {} '{}' is unknown or not supported; the nearest is '{}'",
                                    what, name, *nearest));
}

std::string_view without_brackets(std::string_view item) {
  constexpr std::string_view kAround = " ()[]{}'\"";
  item.remove_prefix(std::min(item.find_first_not_of(kAround), item.size()));
  return item.substr(0, item.find_last_not_of(kAround) + 1);
}

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    const std::string_view item = without_brackets(list.substr(start, end - start));
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

}  // namespace stoker::boost
