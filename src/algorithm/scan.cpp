#include "stoker/scan.hpp"

#include <algorithm>

#include "algorithm/combiner.hpp"
#include "algorithm/segments.hpp"
#include "algorithm/tiles.hpp"
#include "algorithm/tuner.hpp"
#include "base/numbers.hpp"
#include "embedded/algorithm.hpp"

namespace stoker {
namespace algorithm {
namespace {

/// A serial tile has a bit of local memory for each element.
constexpr std::size_t kLargestSerialTile = 131072;

/// `users` is null for a sum.
void scan(const Call& call, const Expression& expression, const Operator* users, const Numbers& out,
          const Segments& segments, bool is_exclusive) {
  const Named output{"out", out};
  Input values(call, "values", expression, &output);
  const std::uint64_t count = values.size();
  const auto& offsets = segments.offsets();
  Shape shape = Shape(call).with_large_groups(count);
  require_within_limit(call, count);
  require_result_type(call, values, output);
  values.require_same_size(output);
  values.require_apart_or_in_place(output);
  check_segments(call, segments, count);
  require_apart(call, output, segments);
  const Combiner combiner =
      users == nullptr ? Combiner::sum(out.type()) : Combiner::from(call, *users, out.type());
  check_offsets_on_device(call, segments, count);
  if (count == 0) return;

  // One sub-group combines the totals of all, with a lane for each.
  shape.group = std::min(shape.group, shape.lanes * shape.lanes);
  KernelSource source(call, shape,
                      {embedded::expression_cl, embedded::runs_cl, embedded::operator_cl,
                       embedded::pairwise_cl, embedded::tiles_cl, embedded::scan_cl});
  values.define_in(source, combiner.type());
  combiner.define_in(source);
  TileTree::define_in(source, shape);
  source.define("EXCLUSIVE", is_exclusive).define("LARGEST_TILE", kLargestSerialTile);
  std::size_t value_bytes = size_of(out.type());
  Arguments segment_arguments;
  if (!is_whole(segments)) {
    source.define("SEGMENTED", true)
        .define("OFFSET", offsets ? offsets->type() : NumberType::int64)
        .include_first(embedded::offsets_cl);
    value_bytes = 2 * std::max<std::size_t>(value_bytes, 4);
    segment_arguments = {offsets ? argument(*offsets) : Argument(View<char>()),
                         std::uint64_t{segments.count()},
                         std::uint64_t{offsets ? 0 : row_length(segments, count)}};
  }

  const Choices choices = !shape.is_wide ? Choices{"TILE", {32768, 8192, kLargestSerialTile}, false}
                          : value_bytes <= 4 ? Choices{"LOADS", {8, 4, 2}, true}
                          : value_bytes == 8 ? Choices{"LOADS", {4, 2, 8}, true}
                                             : Choices{"LOADS", {2, 1, 4}, true};
  run_tuned(
      call, std::move(source), choices, {count},
      [&](const KernelSource& chosen, std::size_t value) {
        const std::size_t tile =
            shape.is_wide ? shape.group * value * kRun : shape.serial_tile(count, value);
        const std::size_t tiles = divide_up(count, tile);
        TileTree(call, shape, tiles, divide_up(value_bytes, 4))
            .run(chosen, [&](Pass pass, const auto& nodes) {
              Arguments arguments = values.arguments({argument(out), nodes, count, pass});
              if (!shape.is_wide) arguments.emplace_back(static_cast<std::uint32_t>(tile));
              arguments.insert(arguments.end(), segment_arguments.begin(), segment_arguments.end());
              call.queue().launch_list(chosen.kernel("scan"), {tiles * shape.group}, arguments);
            });
      });
}

}  // namespace
}  // namespace algorithm

void inclusive_scan(const Queue& queue, const Expression& values, const Numbers& out,
                    const Segments& segments) {
  algorithm::scan({"inclusive_scan", queue}, values, nullptr, out, segments, false);
}

void inclusive_scan(const Queue& queue, const Expression& values, const Operator& combine,
                    const Numbers& out, const Segments& segments) {
  algorithm::scan({"inclusive_scan", queue}, values, &combine, out, segments, false);
}

void exclusive_scan(const Queue& queue, const Expression& values, const Numbers& out,
                    const Segments& segments) {
  algorithm::scan({"exclusive_scan", queue}, values, nullptr, out, segments, true);
}

void exclusive_scan(const Queue& queue, const Expression& values, const Operator& combine,
                    const Numbers& out, const Segments& segments) {
  algorithm::scan({"exclusive_scan", queue}, values, &combine, out, segments, true);
}

}  // namespace stoker
