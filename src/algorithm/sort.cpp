#include "stoker/sort.hpp"

#include <bit>

#include "algorithm/conversion.hpp"
#include "algorithm/keys.hpp"
#include "algorithm/radix_sort.hpp"
#include "algorithm/segments.hpp"
#include "algorithm/transform.hpp"
#include "base/numbers.hpp"
#include "embedded/algorithm.hpp"

namespace stoker {
namespace algorithm {
namespace {

/// The order of keys that are sorted by segments. All are sorted together, and then sorted again
/// by their segments. The second sort is stable, so it keeps the first one's order within each, and
/// the work is the same however uneven the segments are.
struct SegmentedOrder {
  SegmentedOrder(const Call& call, const Numbers& keys, const SortOptions& options)
      : segment_bytes(divide_up(std::bit_width(options.segments.count() - 1), 8)),
        positions(call.queue(), index_type(keys.size()), keys.size()),
        segments(call.queue(), unsigned_type(std::bit_ceil(segment_bytes)), keys.size()) {
    run(call, {keys, positions.numbers(), options.order, true});
    find_segments(call, options.segments, keys.size(), positions.numbers(), segments.numbers());
    run(call, {.keys = segments.numbers(),
               .values = positions.numbers(),
               .significant_bytes = segment_bytes});
  }

  void rearrange(const Call& call, const Numbers& data) const {
    const Temporary copy(call.queue(), bits_of(data).type(), data.size());
    call.queue().copy(data.bytes(), copy.numbers().bytes());
    write_values(call,
                 {"data[position]", {{"data", copy.numbers()}, {"position", positions.numbers()}}},
                 bits_of(data));
  }

  std::size_t segment_bytes;
  Temporary positions;  ///< in the whole input, of the key that belongs at each place
  Temporary segments;   ///< of each place
};

void check_keys(const Call& call, const Numbers& keys, const Segments& segments) {
  call.require_present({"keys", keys});
  require_within_limit(call, keys.size());
  check_segments(call, segments, keys.size());
}

void sort_in_place(const Call& call, const Numbers& keys, const std::optional<Numbers>& values,
                   const SortOptions& options) {
  check_keys(call, keys, options.segments);
  require_apart(call, {"keys", keys}, options.segments);
  check_offsets_on_device(call, options.segments, keys.size());
  if (options.segments.count() <= 1 || keys.size() == 0)
    return run(call, {keys, values, options.order});
  const SegmentedOrder order(call, keys, options);
  order.rearrange(call, keys);
  if (values) order.rearrange(call, *values);
}

}  // namespace
}  // namespace algorithm

using algorithm::Call;
using algorithm::Named;

void sort(const Queue& queue, const Numbers& keys, const SortOptions& options) {
  algorithm::sort_in_place({"sort", queue}, keys, std::nullopt, options);
}

void sort_pairs(const Queue& queue, const Numbers& keys, const Numbers& values,
                const SortOptions& options) {
  const Call call("sort_pairs", queue);
  const Named moved{"values", values};
  call.require_present(moved);
  call.require_same_size(moved, {"keys", keys});
  call.require_apart(moved, {"keys", keys});
  require_apart(call, moved, options.segments);
  algorithm::sort_in_place(call, keys, values, options);
}

void argsort(const Queue& queue, const Numbers& keys, const Numbers& out,
             const SortOptions& options) {
  const Call call("argsort", queue);
  const Named output{"out", out};
  const Segments& segments = options.segments;
  const auto& offsets = segments.offsets();
  algorithm::check_keys(call, keys, segments);
  call.require_present(output);
  call.require_same_size(output, {"keys", keys});
  const std::size_t longest = offsets ? keys.size() : algorithm::row_length(segments, keys.size());
  require_holds(call, output, longest == 0 ? 0 : longest - 1);
  call.require_apart(output, {"keys", keys});
  require_apart(call, output, segments);
  check_offsets_on_device(call, segments, keys.size());
  if (segments.count() <= 1 || keys.size() == 0) return run(call, {keys, out, options.order, true});

  const algorithm::SegmentedOrder order(call, keys, options);
  const Operand position{"position", order.positions.numbers()};
  const Operand segment{"segment", order.segments.numbers()};
  const Expression in_segment =
      offsets
          ? Expression{"position - offsets[segment]", {position, segment, {"offsets", *offsets}}}
          : Expression{"position - segment * length", {position, segment, {"length", longest}}};
  algorithm::write_values(call, in_segment, out);
}

void lower_bound(const Queue& queue, const Numbers& sorted, const Numbers& values,
                 const Numbers& out) {
  using algorithm::argument;
  const Call call("lower_bound", queue);
  const Named keys{"sorted", sorted};
  const Named sought{"values", values};
  const Named output{"out", out};
  for (const Named& buffer : {keys, sought, output}) call.require_present(buffer);
  call.require_type(sought, sorted.type());
  call.require_same_size(output, sought);
  require_holds(call, output, sorted.size());
  call.require_apart(output, keys);
  call.require_apart_or_in_place(output, sought);
  if (out.size() == 0) return;
  algorithm::KernelSource source(call, algorithm::Shape(call), {embedded::lower_bound_cl});
  define_keys(source, sorted.type());
  source.define("POSITION", out.type());
  launch_each(call, source.kernel("lower_bound"), out.size(),
              {argument(sorted), std::uint64_t{sorted.size()}, argument(values), argument(out)});
}

}  // namespace stoker
