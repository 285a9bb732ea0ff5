#include "stoker/random.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "algorithm/call.hpp"
#include "algorithm/kernels.hpp"
#include "embedded/algorithm.hpp"

namespace stoker::random {
namespace {

using algorithm::Call;

/// Holds any integer of 64 bits, with or without a sign, and the difference of two.
__extension__ using Wide = __int128;

/// Which series draw.cl takes, and what it stores.
struct Series {
  std::string_view distribution;
  NumberType drawn;
  NumberType stored;
};

/// How draw.cl's blocks are dealt to its items. No choice here changes a number.
struct Dealing {
  std::size_t run;
  std::size_t turns;
};

Dealing dealing_for(const DeviceInfo& device) {
  // Several turns share the work of the key's schedule.
  if (device.kind != DeviceKind::cpu) return {.run = 1, .turns = 4};
  // PoCL vectorises a loop inside an item here, and Intel's driver only neighbouring items. Each is
  // two to four times slower with the other's shape.
  const bool vectorises_loops = device.driver.starts_with("Portable Computing Language");
  return {.run = vectorises_loops ? 64U : 1U, .turns = 1};
}

void draw(const Queue& queue, const Numbers& out, Position start, const Series& series,
          std::initializer_list<Argument> parameters) {
  if (out.size() == 0) return;
  const Device device = queue.device();
  const Dealing dealing = dealing_for(device.info());
  const std::size_t lanes = 16 / size_of(series.drawn);
  const std::string variant = fmt::format("{} {} {}", series.distribution, to_string(series.drawn),
                                          to_string(series.stored));
  const Kernel kernel = algorithm::remembered_kernel(device, "draw", variant, [&] {
    return device.build({std::string(embedded::draw_cl), "stoker/draw.cl"},
                        {.defines = {{std::string(series.distribution), "1"},
                                     {"T", std::string(algorithm::kernel_type(series.stored))},
                                     {"DRAWN", std::string(algorithm::kernel_type(series.drawn))},
                                     {"LANES", std::to_string(lanes)},
                                     {"RUN", std::to_string(dealing.run)},
                                     {"TURNS", std::to_string(dealing.turns)}}});
  });

  std::vector<Argument> arguments{algorithm::argument(out), std::uint64_t{out.size()}, start.seed,
                                  start.offset};
  arguments.insert(arguments.end(), parameters);
  const std::size_t per_item = lanes * dealing.run * dealing.turns;
  const std::size_t items = (start.offset % lanes + out.size() + per_item - 1) / per_item;
  if (device.info().kind != DeviceKind::cpu) return queue.launch_list(kernel, {items}, arguments);
  // A CPU's driver may compile the kernel again for each size of group that the tuner tries.
  const std::size_t group = std::min(1024 / dealing.run, device.info().max_group_size);
  queue.launch_list(kernel, {items}, Group{group}, arguments);
}

void require_run(const Call& call, const Numbers& out, Position start) {
  call.require_usable({"out", out});
  if (out.size() != 0 && out.size() - 1 > UINT64_MAX - start.offset) {
    call.refuse(fmt::format("{} numbers from the `offset` {} pass the end of the series, at 2^64",
                            out.size(), start.offset));
  }
}

void require_floats(const Call& call, const Numbers& out) {
  if (algorithm::is_floating(out.type())) return;
  call.refuse(fmt::format("`out` must be float32 or float64, and is {}", to_string(out.type())));
}

template <class T>
T finite(const Call& call, std::string_view name, double value) {
  if (std::abs(value) <= std::numeric_limits<T>::max()) return static_cast<T>(value);
  call.refuse(fmt::format("`{}` is {}, which is no finite {}", name, value,
                          to_string(number_type_of<T>())));
}

template <class T>
void draw_uniform(const Call& call, const Numbers& out, Position start, double low, double high) {
  const T from = finite<T>(call, "low", low);
  const T to = finite<T>(call, "high", high);
  if (from >= to) {
    call.refuse(fmt::format("`low` must be below `high`, and as {} they are {} and {}",
                            to_string(out.type()), from, to));
  }
  const T width = finite<T>(call, "high - low", static_cast<double>(to) - from);
  // Rounding could carry a number up to `high` itself. The number next to zero is a denormal, which
  // a device may flush, so there the limit is the first normal one.
  const T highest =
      to == 0 ? std::max(from, -std::numeric_limits<T>::min()) : std::nextafter(to, from);
  draw(call.queue(), out, start, {"UNIFORM", out.type(), out.type()}, {from, width, highest});
}

template <class T>
void draw_normal(const Call& call, const Numbers& out, Position start, double mean,
                 double deviation) {
  if (deviation < 0) call.refuse(fmt::format("`deviation` is negative: {}", deviation));
  draw(call.queue(), out, start, {"NORMAL", out.type(), out.type()},
       {finite<T>(call, "mean", mean), finite<T>(call, "deviation", deviation)});
}

Wide whole_number(const Call& call, std::string_view name, const Number& number) {
  if (algorithm::is_floating(number.type()))
    call.refuse(fmt::format("`{}` must be an integer, and is {}", name, to_string(number.type())));
  std::uint64_t bits = 0;
  std::memcpy(&bits, number.data(), size_of(number.type()));
  const std::size_t width = 8 * size_of(number.type());
  const bool is_negative = algorithm::is_signed(number.type()) && bits >> (width - 1) != 0;
  return is_negative ? bits - (Wide{1} << width) : bits;
}

}  // namespace

void uniform(const Queue& queue, const Numbers& out, Position start, double low, double high) {
  const Call call("random.uniform", queue);
  require_floats(call, out);
  require_run(call, out, start);
  if (out.type() == NumberType::float32) return draw_uniform<float>(call, out, start, low, high);
  draw_uniform<double>(call, out, start, low, high);
}

void normal(const Queue& queue, const Numbers& out, Position start, double mean, double deviation) {
  const Call call("random.normal", queue);
  require_floats(call, out);
  require_run(call, out, start);
  if (out.type() == NumberType::float32)
    return draw_normal<float>(call, out, start, mean, deviation);
  draw_normal<double>(call, out, start, mean, deviation);
}

void integers(const Queue& queue, const Numbers& out, Position start, Number low,
              std::optional<Number> high) {
  const Call call("random.integers", queue);
  const std::string_view type = to_string(out.type());
  if (algorithm::is_floating(out.type()))
    call.refuse(fmt::format("`out` must hold integers, and is {}", type));
  require_run(call, out, start);

  const Wide values_of_type = Wide{1} << (8 * size_of(out.type()));
  const Wide least = algorithm::is_signed(out.type()) ? -values_of_type / 2 : 0;
  const Wide past_most = least + values_of_type;
  const Wide from = whole_number(call, "low", low);
  const Wide to = high ? whole_number(call, "high", *high) : past_most;
  if (from < least || from >= past_most)
    call.refuse(fmt::format("`low` is {}, which {} cannot hold", from, type));
  if (to > past_most)
    call.refuse(fmt::format("`high` is {}, and for {} can be at most {}", to, type, past_most));
  if (from >= to)
    call.refuse(fmt::format("`low` must be below `high`, and they are {} and {}", from, to));

  // A span of all of a word's values wraps to 0, which is how the header takes it.
  const Wide span = to - from;
  const bool fits_a_word = span <= Wide{1} << 32;
  const Series series{"INTEGERS", fits_a_word ? NumberType::uint32 : NumberType::uint64,
                      algorithm::unsigned_type(size_of(out.type()))};
  const Argument bound = fits_a_word ? Argument(static_cast<std::uint32_t>(span))
                                     : Argument(static_cast<std::uint64_t>(span));
  draw(queue, out, start, series, {static_cast<std::uint64_t>(from), bound});
}

}  // namespace stoker::random
