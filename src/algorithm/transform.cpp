#include "algorithm/transform.hpp"

#include "algorithm/conversion.hpp"
#include "algorithm/tuner.hpp"
#include "base/numbers.hpp"
#include "embedded/algorithm.hpp"
#include "stoker/transform.hpp"

namespace stoker {

using algorithm::Call;
using algorithm::Input;
using algorithm::Named;

void algorithm::write_values(const Call& call, Input& input, const Numbers& out) {
  const std::uint64_t count = out.size();
  const Shape shape(call);
  require_within_limit(call, count);
  if (count == 0) return;
  const bool stores_half = out.type() == NumberType::float16;
  // A double is rounded to a half in one step, as two would not always give the nearest.
  const bool keeps_double = stores_half && input.type() == NumberType::float64;
  KernelSource source(call, shape,
                      {embedded::expression_cl, embedded::runs_cl, embedded::transform_cl});
  input.define_in(source, keeps_double ? input.type() : computed_as(out.type()));
  source.define("OUTPUT", stored_type(out.type()))
      .define("STORES_HALF", stores_half)
      .define("LOADS", 1);
  const Queue& queue = call.queue();
  if (shape.is_wide) {
    queue.launch_list(source.kernel("transform"), {divide_up(count, kRun)},
                      input.arguments({argument(out), count}));
    return;
  }
  run_tuned(call, std::move(source), {"TILE", {32768, 8192, 262144}, false}, {count},
            [&](const KernelSource& chosen, std::size_t wanted) {
              const auto tile = static_cast<std::uint32_t>(shape.serial_tile(count, wanted));
              queue.launch_list(chosen.kernel("transform"), {divide_up(count, tile)},
                                input.arguments({argument(out), count, tile}));
            });
}

void algorithm::write_values(const Call& call, const Expression& expression, const Numbers& out) {
  const Named output{"out", out};
  Input input(call, "expression", expression, &output);
  call.require_present(output);
  call.require_computable(output.name, computed_as(out.type()));
  input.require_same_size(output);
  input.require_apart_or_in_place(output);
  write_values(call, input, out);
}

void transform(const Queue& queue, const Expression& expression, const Numbers& out) {
  algorithm::write_values(Call("transform", queue), expression, out);
}

void fill(const Queue& queue, const Numbers& out, Number value) {
  const Call call("fill", queue);
  const bool rounds_once = out.type() == NumberType::float16 && queue.device().info().has_double;
  const NumberType type = rounds_once ? NumberType::float64 : algorithm::computed_as(out.type());
  call.require_computable("out", type);
  algorithm::write_values(call, {"value", {{"value", converted(call, "value", value, type)}}}, out);
}

void sequence(const Queue& queue, const Numbers& out, Number start, Number step) {
  using algorithm::value_of;
  const Call call("sequence", queue);
  const NumberType type = algorithm::computed_as(out.type());
  call.require_computable("out", type);
  start = converted(call, "start", start, type);
  if (algorithm::is_floating(type)) {
    const Expression values{"start + i * step",
                            {{"start", start}, {"step", converted(call, "step", step, type)}}};
    return algorithm::write_values(call, values, out);
  }
  step = converted(call, "step", step, NumberType::int64);
  const long double steps = out.size() == 0 ? 0 : out.size() - 1;
  const long double last = value_of(start) + steps * value_of(step);
  if (last < algorithm::lowest_of(type) || last > algorithm::highest_of(type))
    call.refuse(
        fmt::format("`out` is {}, which cannot hold the last value, {}", to_string(type), last));
  // On the way to a result that fits, unsigned arithmetic may wrap, and signed may not.
  algorithm::write_values(call, {"start + (ulong)i * step", {{"start", start}, {"step", step}}},
                          out);
}

}  // namespace stoker
