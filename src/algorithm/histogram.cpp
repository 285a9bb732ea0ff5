#include "stoker/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "algorithm/conversion.hpp"
#include "algorithm/even_bins.hpp"
#include "algorithm/input.hpp"
#include "algorithm/tuner.hpp"
#include "base/numbers.hpp"
#include "embedded/algorithm.hpp"

namespace stoker {
namespace algorithm {
namespace {

/// A float counts whole numbers up to here.
constexpr std::size_t kMostBins = 1 << 24;

void check_counts(const Call& call, const Input& values, const Numbers& out) {
  const Named output{"out", out};
  require_within_limit(call, values.size());
  call.require_present(output);
  if (out.size() == 0 || out.size() > kMostBins)
    call.refuse(fmt::format("`out` has {} bins, and must have 1 to {}", out.size(), kMostBins));
  if (size_of(out.type()) < 4)
    call.refuse(fmt::format("`out` is {}, and must have 32 or 64 bits", to_string(out.type())));
  require_holds(call, output, values.size());
  values.require_apart(output);
}

/// `edges` may be empty if the kernel will not search them. `more` ends its arguments.
void count_bins(const Call& call, Input& values, const Numbers& edges, std::size_t bins,
                bool are_even, const Arguments& more, const Numbers& out) {
  const Queue& queue = call.queue();
  queue.fill(out.bytes(), 0);
  const std::uint64_t count = values.size();
  if (count == 0 || bins == 0) return;

  const Shape shape(call);
  const NumberType type = values.type();
  const std::size_t tally_bytes = bins * sizeof(std::uint32_t);
  const bool counts_locally = tally_bytes <= shape.local_bytes * 2 / 3;
  KernelSource source(call, shape,
                      {embedded::expression_cl, embedded::runs_cl, embedded::histogram_cl});
  values.define_in(source, type);
  source.define("HAS_EDGES", !are_even)
      .define("COUNTS_LOCALLY", counts_locally)
      .define("COUNT_WORDS", size_of(out.type()) / 4)
      .define("REAL", type == NumberType::float64 ? type : NumberType::float32)
      .define("DISTANCE", is_floating(type)    ? type
                          : size_of(type) == 8 ? NumberType::uint64
                                               : NumberType::uint32)
      .define("LOADS", kLoads);
  const Choices choices = shape.is_wide ? Choices{"GROUPS_FOR_EACH_UNIT", {16, 8, 32, 64}, false}
                                        : Choices{"TILE", {262144, 32768, 1048576}, false};
  run_tuned(
      call, std::move(source), choices, {count, bins},
      [&](const KernelSource& chosen, std::size_t value) {
        // A group should count more values than it has bins to clear and add up.
        const std::size_t share = std::clamp(count / (value * shape.compute_units),
                                             counts_locally ? bins : 1, kLongestSpan);
        const std::size_t span = shape.is_wide ? round_up(share, shape.group * kLoads * kRun)
                                               : shape.serial_tile(count, value);
        Arguments arguments = values.arguments(
            {argument(out), Local{counts_locally ? tally_bytes : sizeof(std::uint32_t)}, count,
             static_cast<std::uint32_t>(span), argument(edges), static_cast<std::uint32_t>(bins)});
        arguments.insert(arguments.end(), more.begin(), more.end());
        queue.launch_list(chosen.kernel("histogram"), {divide_up(count, span) * shape.group},
                          arguments);
      });
}

Buffer<char> upload_edges(const Queue& queue, const EvenBins& bins, NumberType type) {
  std::vector<char> bytes(bins.edges.size() * size_of(type));
  for (std::size_t bin = 0; bin < bins.edges.size(); ++bin)
    std::memcpy(&bytes[bin * size_of(type)], number_of(bins.edges[bin], type).data(),
                size_of(type));
  return queue.upload(bytes);
}

}  // namespace
}  // namespace algorithm

void histogram(const Queue& queue, const Expression& values, double low, double high,
               const Numbers& out) {
  const algorithm::Call call("histogram", queue);
  algorithm::Input input(call, "values", values);
  algorithm::check_counts(call, input, out);
  if (!(low < high) || !std::isfinite(high - low))
    call.refuse(fmt::format(
        "the range from `low` to `high` must be finite and rise, and is {} to {}", low, high));

  const NumberType type = input.type();
  const auto kept = algorithm::even_bins(type, low, high, out.size());
  const algorithm::EvenBins& bins = *kept;
  const Buffer<char> edges =
      bins.margin < 0 ? Buffer<char>() : algorithm::upload_edges(queue, bins, type);
  const auto number = [](long double value, NumberType as) {
    return algorithm::argument(algorithm::number_of(value, as));
  };
  algorithm::Arguments more;
  if (!bins.edges.empty()) {
    more = {number(bins.edges.front(), type), number(bins.highest, type),
            number(bins.scale, bins.real), number(bins.shift, bins.real),
            number(bins.margin, bins.real)};
  }
  algorithm::count_bins(call, input, {edges, type}, bins.edges.size(), true, more, out);
}

void histogram(const Queue& queue, const Expression& values, const Numbers& edges,
               const Numbers& out) {
  const algorithm::Call call("histogram", queue);
  algorithm::Input input(call, "values", values);
  algorithm::check_counts(call, input, out);
  call.require_present({"edges", edges});
  call.require_type({"edges", edges}, input.type());
  call.require_size({"edges", edges}, out.size() + 1);
  call.require_apart({"out", out}, {"edges", edges});
  const detail::FaultWatch watch(queue, "histogram: `edges` fell, or held a NaN");
  algorithm::count_bins(call, input, edges, out.size(), false, {watch.flag()}, out);
}

}  // namespace stoker
