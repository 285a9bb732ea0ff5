#include "algorithm/radix_sort.hpp"

#include <algorithm>
#include <array>

#include "algorithm/conversion.hpp"
#include "algorithm/input.hpp"
#include "algorithm/keys.hpp"
#include "algorithm/tuner.hpp"
#include "base/numbers.hpp"
#include "device/graph/capture.hpp"
#include "embedded/algorithm.hpp"
#include "stoker/scan.hpp"

namespace stoker::algorithm {
namespace {

/// As in kernels/sort.cl.
constexpr std::uint32_t kCountsAreScanned = 1;
constexpr std::uint32_t kValuesArePositions = 2;
constexpr std::uint32_t kDropsKeys = 4;

/// Each of so few groups adds up the counts in less time than a scan's launches would take.
constexpr std::size_t kFewGroups = 32;

/// The keys that an item of the wide shape takes at a time, as far as local memory has room.
Choices item_choices(const Shape& shape, std::size_t widest_bytes) {
  constexpr std::size_t kMostChoices = 4;
  constexpr std::size_t kOtherBytes = 3 * kKiB;
  const std::size_t tally_bytes = shape.group / shape.lanes * kDigits * sizeof(std::uint16_t);
  Choices choices{"ITEMS", {}, true};
  for (const std::size_t items : {16, 18, 14, 12, 8, 6, 4}) {
    const std::size_t bytes = shape.group * items * widest_bytes + tally_bytes + kOtherBytes;
    if (bytes <= shape.local_bytes && choices.values.size() < kMostChoices)
      choices.values.push_back(items);
  }
  return choices;
}

/// The keys that one group counts, and those that one group moves.
struct Cuts {
  std::uint32_t span;
  std::uint32_t tile;
};

Cuts cuts_of(const Shape& shape, std::size_t count, std::size_t chosen) {
  const auto tile = static_cast<std::uint32_t>(shape.is_wide ? shape.group * chosen
                                                             : shape.serial_tile(count, chosen));
  if (!shape.is_wide) return {tile, tile};
  // Longer spans leave fewer counts to scan, but those within a span have 16 bits.
  constexpr std::size_t kSpansForEachUnit = 8;
  const std::size_t tiles = std::clamp<std::size_t>(
      count / tile / (kSpansForEachUnit * shape.compute_units), 1, UINT16_MAX / tile + 1);
  return {static_cast<std::uint32_t>(tiles * tile), tile};
}

void launch_passes(const Call& call, const RadixSort& sort, const Shape& shape,
                   const KernelSource& source, Cuts cuts) {
  const Queue& queue = call.queue();
  const std::uint64_t count = sort.keys.size();
  const std::size_t passes = sort.significant_bytes.value_or(size_of(sort.keys.type()));
  const auto spans = static_cast<std::uint32_t>(divide_up(count, cuts.span));
  const std::size_t tiles = divide_up(count, cuts.tile);
  const bool scans_counts = spans > kFewGroups || count > UINT32_MAX;
  const Temporary counts(queue, index_type(count), kDigits * spans);
  // A scan of zeros has its kernel built beside the sort's, which halves a first call. A capture
  // would keep that scan.
  const auto build_scan = [&] {
    if (!scans_counts || detail::Capture::of(*detail::Access::state(queue))) return;
    queue.fill(counts.numbers().bytes(), 0);
    exclusive_scan(queue, counts.numbers(), counts.numbers());
  };
  const Kernel count_digits = source.kernel("count_digits", std::ref(build_scan));
  const Kernel move_keys = source.kernel("move_keys");

  // The passes move the data to and fro between two places, and the last one writes the first
  // place. Keys that must not change have a temporary there instead.
  const Numbers values = sort.values.value_or(Numbers(View<char>(), NumberType::uint8));
  const Temporary earlier(queue, NumberType::uint16, cuts.span == cuts.tile ? 0 : kDigits * tiles);
  const Temporary home_keys(queue, sort.keys.type(),
                            sort.finds_positions && passes > 2 ? count : 0);
  const Temporary spare_keys(queue, sort.keys.type(),
                             sort.finds_positions && passes == 1 ? 0 : count);
  const Temporary spare_values(queue, values.type(),
                               sort.finds_positions && passes == 1 ? 0 : values.size());
  const std::array key_places{sort.finds_positions ? home_keys.numbers() : sort.keys,
                              spare_keys.numbers()};
  const std::array value_places{values, spare_values.numbers()};
  if (passes % 2 == 1 && !sort.finds_positions) {
    queue.copy(key_places[0].bytes(), key_places[1].bytes());
    queue.copy(value_places[0].bytes(), value_places[1].bytes());
  }

  const std::uint32_t flip = sort.order == Order::descending ? kDigits - 1 : 0;
  for (std::size_t pass = 0; pass < passes; ++pass) {
    const std::size_t from = (passes - pass) % 2;
    const std::size_t to = 1 - from;
    const bool starts_positions = sort.finds_positions && pass == 0;
    const bool drops_keys = sort.finds_positions && pass + 1 == passes;
    const Argument keys = argument(starts_positions ? sort.keys : key_places.at(from));
    const auto shift = static_cast<std::uint32_t>(8 * pass);
    Arguments arguments{keys,
                        argument(counts.numbers()),
                        argument(earlier.numbers()),
                        count,
                        cuts.span,
                        spans,
                        shift,
                        flip};
    queue.launch_list(count_digits, {spans * shape.group}, arguments);
    if (scans_counts) exclusive_scan(queue, counts.numbers(), counts.numbers());
    const std::uint32_t flags = (scans_counts ? kCountsAreScanned : 0) |
                                (starts_positions ? kValuesArePositions : 0) |
                                (drops_keys ? kDropsKeys : 0);
    arguments.insert(arguments.end(), {argument(key_places.at(to)), flags});
    if (sort.values)
      arguments.insert(arguments.end(),
                       {argument(value_places.at(from)), argument(value_places.at(to))});
    queue.launch_list(move_keys, {tiles * shape.group}, arguments);
  }
}

}  // namespace

NumberType index_type(std::size_t largest) {
  return largest <= UINT32_MAX ? NumberType::uint32 : NumberType::uint64;
}

void run(const Call& call, const RadixSort& sort) {
  const std::size_t count = sort.keys.size();
  const Shape shape = Shape(call).with_large_groups(count);
  require_within_limit(call, count);
  if (count == 0) return;
  const std::size_t value_bytes = sort.values ? size_of(sort.values->type()) : 0;
  const std::size_t widest_bytes = std::max(size_of(sort.keys.type()), value_bytes);
  KernelSource source(call, shape, {embedded::sort_cl});
  define_keys(source, sort.keys.type());
  source.define("PLACE", index_type(count)).define("WIDEST", unsigned_type(widest_bytes));
  if (sort.values) source.define("VALUE", unsigned_type(value_bytes));
  const Choices choices = shape.is_wide ? item_choices(shape, widest_bytes)
                                        : Choices{"TILE", {kLongestSpan, 262144, 65536}, false};
  run_tuned(call, std::move(source), choices, {count},
            [&](const KernelSource& chosen, std::size_t value) {
              launch_passes(call, sort, shape, chosen, cuts_of(shape, count, value));
            });
}

}  // namespace stoker::algorithm
