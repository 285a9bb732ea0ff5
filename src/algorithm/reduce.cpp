#include "stoker/reduce.hpp"

#include <algorithm>
#include <bit>

#include "algorithm/combiner.hpp"
#include "algorithm/conversion.hpp"
#include "algorithm/segments.hpp"
#include "algorithm/tuner.hpp"
#include "base/numbers.hpp"
#include "embedded/algorithm.hpp"

namespace stoker {
namespace algorithm {
namespace {

/// As in kernels/reduce.cl.
enum class Step : std::uint32_t { rows, rows_of_partials, tiles_of_long_segments, segments };

/// One group makes so many rounds in less time than another launch would take.
constexpr std::size_t kFewRounds = 4;
/// Finding the long segments costs two searches for each tile of the input.
constexpr std::size_t kLeastSegmentTile = 4096;

/// The launches of one reduction.
class Reducer {
 public:
  Reducer(const Call& call, const Shape& shape, Input& values, const Combiner& combiner,
          const Numbers& out, Kernel kernel, std::size_t loads, std::size_t wanted_tile)
      : call_(call),
        shape_(shape),
        values_(values),
        out_(out),
        kernel_(std::move(kernel)),
        partial_bytes_(combiner.finds_position ? 2 * sizeof(std::int64_t)
                                               : size_of(combiner.type())),
        lane_round_(kRun * loads),
        wanted_tile_(wanted_tile) {}

  /// Each launch leaves shorter rows of partial results, until they have one element.
  void reduce_rows(std::size_t rows, std::size_t length) {
    Buffer<char> earlier;
    for (Step step = Step::rows;; step = Step::rows_of_partials) {
      const std::size_t joined = joined_tiles(rows, length);
      const std::size_t tile = tile_for_rows(rows, length, joined);
      const std::size_t slots = std::max<std::size_t>(divide_up(length, tile * joined), 1);
      Buffer<char> partials = slots == 1 ? Buffer<char>() : allocate_partials(rows * slots);
      launch({step, rows * slots * joined, length, tile, std::min(length, tile), joined}, earlier,
             partials, {});
      if (slots == 1) return;
      earlier = std::move(partials);
      length = slots;
    }
  }

  void reduce_segments(const Numbers& offsets) {
    const std::size_t count = values_.size();
    const std::size_t segments = offsets.size() - 1;
    const std::size_t tile = shape_.is_wide ? std::max(wanted_tile_, kLeastSegmentTile)
                                            : shape_.serial_tile(count, wanted_tile_);
    const detail::FaultWatch watch(
        call_.queue(),
        fmt::format("{}: `offsets` fell, or passed the number of elements", call_.algorithm()));
    const Arguments more{argument(offsets), std::uint64_t{segments}, watch.flag()};
    Buffer<char> partials;
    if (count > tile) {
      const std::size_t tasks = 2 * divide_up(count, tile);
      partials = allocate_partials(tasks);
      launch({Step::tiles_of_long_segments, tasks, count, tile, tile}, {}, partials, more);
    }
    // Segments differ, so a team is made for one of twice the mean size.
    launch({Step::segments, segments, count, tile, 2 * count / segments}, partials, {}, more);
  }

 private:
  struct Tasks {
    Step step;
    std::uint64_t count;
    std::uint64_t length;
    std::size_t tile;
    std::size_t usual_size;
    std::size_t joined = 1;
  };

  [[nodiscard]] Buffer<char> allocate_partials(std::size_t count) const {
    return call_.queue().allocate<char>(count * partial_bytes_);
  }

  /// The tiles whose results a group joins. Many short rows fill the device with one tile each.
  [[nodiscard]] std::size_t joined_tiles(std::size_t rows, std::size_t length) const {
    const bool fits_a_tile = length <= shape_.lanes * lane_round_ ||
                             (length <= wanted_tile_ && rows >= tasks_to_fill_device());
    return !shape_.is_wide || fits_a_tile ? 1 : shape_.group / shape_.lanes;
  }

  [[nodiscard]] std::size_t tasks_to_fill_device() const {
    constexpr std::size_t kTasksForEachUnit = 32;
    return kTasksForEachUnit * shape_.compute_units;
  }

  [[nodiscard]] std::size_t tile_for_rows(std::size_t rows, std::size_t length,
                                          std::size_t joined) const {
    if (!shape_.is_wide) return shape_.serial_tile(rows * length, wanted_tile_);
    const std::size_t one_round = shape_.lanes * lane_round_;
    const std::size_t whole_row = std::max(std::bit_ceil(divide_up(length, joined)), one_round);
    if (joined == 1 || whole_row <= kFewRounds * one_round) return whole_row;
    const std::size_t fills_device = std::bit_floor(rows * length / tasks_to_fill_device());
    return std::clamp(std::min(fills_device, wanted_tile_), one_round, whole_row);
  }

  void launch(const Tasks& tasks, const View<char>& earlier, const View<char>& partials,
              const Arguments& more) {
    const std::size_t team =
        std::min(std::bit_ceil(divide_up(tasks.usual_size, lane_round_)), shape_.lanes);
    const std::size_t tasks_per_team =
        shape_.is_wide ? 1 : divide_up(tasks.tile, std::max(tasks.usual_size, lane_round_));
    Arguments arguments = values_.arguments(
        {argument(out_), earlier, partials, tasks.step, tasks.count, tasks.length,
         static_cast<std::uint32_t>(tasks.tile), std::countr_zero(team),
         static_cast<std::uint32_t>(tasks_per_team), static_cast<std::uint32_t>(tasks.joined)});
    arguments.insert(arguments.end(), more.begin(), more.end());
    const std::size_t items = divide_up(tasks.count, tasks_per_team) * team;
    call_.queue().launch_list(kernel_, {round_up(items, shape_.group)}, arguments);
  }

  const Call& call_;
  const Shape& shape_;
  Input& values_;
  const Numbers& out_;
  const Kernel kernel_;
  const std::size_t partial_bytes_;
  const std::size_t lane_round_;  ///< the elements that a lane of the wide shape takes in a round
  const std::size_t wanted_tile_;
};

void reduce_checked(const Call& call, Input& values, const Combiner& combiner, const Numbers& out,
                    const Segments& segments) {
  const Named output{"out", out};
  const Shape shape(call);
  require_within_limit(call, values.size());
  check_segments(call, segments, values.size());
  call.require_size(output, segments.count());
  values.require_apart(output);
  require_apart(call, output, segments);
  if (segments.count() == 0) return;

  const auto& offsets = segments.offsets();
  KernelSource source(call, shape,
                      {embedded::expression_cl, embedded::runs_cl, embedded::operator_cl,
                       embedded::pairwise_cl, embedded::reduce_cl});
  values.define_in(source, combiner.type());
  combiner.define_in(source);
  // One long row goes fastest in tiles of a single round, with many loads in flight.
  const bool is_light = size_of(combiner.type()) <= 4 && !combiner.finds_position;
  const std::size_t loads = is_light && is_whole(segments) ? 2 * kLoads : kLoads;
  source.define("LOADS", loads);
  if (offsets) source.define("OFFSET", offsets->type()).include_first(embedded::offsets_cl);
  const Choices tiles = !shape.is_wide    ? Choices{"TILE", {32768, 8192, 262144}, false}
                        : loads == kLoads ? Choices{"TILE", {4096, 2048, 8192, 16384}, false}
                                          : Choices{"TILE", {1024, 2048, 4096}, false};
  run_tuned(call, std::move(source), tiles, {values.size(), segments.count()},
            [&](const KernelSource& chosen, std::size_t tile) {
              Reducer reducer(call, shape, values, combiner, out, chosen.kernel("reduce"), loads,
                              tile);
              if (offsets) return reducer.reduce_segments(*offsets);
              reducer.reduce_rows(segments.count(), row_length(segments, values.size()));
            });
}

void add_up(const Call& call, const Expression& expression, const Numbers& out,
            const Segments& segments) {
  Input values(call, "values", expression);
  require_result_type(call, values, {"out", out});
  reduce_checked(call, values, Combiner::sum(out.type()), out, segments);
}

void find_extreme(const Call& call, const Expression& expression, const Numbers& out,
                  const Segments& segments, bool is_minimum, bool finds_position) {
  Input values(call, "values", expression);
  call.require_present({"out", out});
  call.require_type({"out", out}, finds_position ? NumberType::int64 : values.type());
  reduce_checked(call, values, Combiner::extreme(values.type(), is_minimum, finds_position), out,
                 segments);
}

}  // namespace
}  // namespace algorithm

using algorithm::Call;

void sum(const Queue& queue, const Expression& values, const Numbers& out,
         const Segments& segments) {
  algorithm::add_up(Call("sum", queue), values, out, segments);
}

void dot(const Queue& queue, const Numbers& x, const Numbers& y, const Numbers& out,
         const Segments& segments) {
  using algorithm::is_floating;
  // A product of floats is refused for an integer result. One of integers wraps, as their sum does.
  const char* product = "(ulong)x * (ulong)y";
  if (is_floating(x.type()) || is_floating(y.type()) || is_floating(out.type()))
    product = out.type() == NumberType::float64 ? "(double)x * (double)y" : "(float)x * (float)y";
  algorithm::add_up(Call("dot", queue), {product, {{"x", x}, {"y", y}}}, out, segments);
}

void minimum(const Queue& queue, const Expression& values, const Numbers& out,
             const Segments& segments) {
  algorithm::find_extreme(Call("minimum", queue), values, out, segments, true, false);
}

void maximum(const Queue& queue, const Expression& values, const Numbers& out,
             const Segments& segments) {
  algorithm::find_extreme(Call("maximum", queue), values, out, segments, false, false);
}

void argmin(const Queue& queue, const Expression& values, const Numbers& out,
            const Segments& segments) {
  algorithm::find_extreme(Call("argmin", queue), values, out, segments, true, true);
}

void argmax(const Queue& queue, const Expression& values, const Numbers& out,
            const Segments& segments) {
  algorithm::find_extreme(Call("argmax", queue), values, out, segments, false, true);
}

void reduce(const Queue& queue, const Expression& values, const Operator& combine,
            const Numbers& out, const Segments& segments) {
  const Call call("reduce", queue);
  algorithm::Input input(call, "values", values);
  require_result_type(call, input, {"out", out});
  algorithm::reduce_checked(call, input, algorithm::Combiner::from(call, combine, out.type()), out,
                            segments);
}

}  // namespace stoker
