#include "algorithm/select.hpp"

#include "algorithm/conversion.hpp"
#include "algorithm/input.hpp"
#include "algorithm/tiles.hpp"
#include "algorithm/tuner.hpp"
#include "base/numbers.hpp"
#include "embedded/algorithm.hpp"

namespace stoker {
namespace algorithm {
namespace {

/// The variants of kernels/select.cl, by their defines.
constexpr std::string_view kSelect = "SELECT";
constexpr std::string_view kPartition = "PARTITION";
constexpr std::string_view kPositions = "POSITIONS";
constexpr std::string_view kUnique = "UNIQUE";
constexpr std::string_view kRunLengths = "RUN_LENGTHS";

struct Outputs {
  Numbers elements;
  Numbers positions;
  Numbers count;
};

Numbers none_of(NumberType type) { return {View<char>(), type}; }

Expression expression_of(const Numbers& x, const Predicate& predicate) {
  std::vector<Operand> operands{{"x", x}};
  operands.insert(operands.end(), predicate.operands.begin(), predicate.operands.end());
  return {predicate.text, std::move(operands)};
}

Choices choices_for(const Shape& shape, std::size_t element_bytes, std::size_t count) {
  if (!shape.is_wide) return {"TILE", {32768, 8192, 262144}, false};
  if (element_bytes > 4 || !shape.is_filled_by(count)) return {"ITEMS", {16, 12, 8}, true};
  return {"ITEMS", {32, 24, 16}, true};
}

void launch_selection(const Call& call, std::string_view variant, Input& input, NumberType element,
                      const Outputs& out) {
  const Queue& queue = call.queue();
  const std::uint64_t count = input.size();
  const Shape shape = Shape(call).with_large_groups(count);
  require_within_limit(call, count);
  if (count == 0) return queue.fill(out.count.bytes(), 0);

  KernelSource source(call, shape,
                      {embedded::expression_cl, embedded::counting_cl, embedded::pairwise_cl,
                       embedded::tiles_cl, embedded::select_cl});
  input.define_in(source, input.type());
  TileTree::define_in(source, shape);
  source.define(variant, true)
      .define("ELEMENT_TYPE", stored_type(element))
      .define("POSITION", out.positions.type());
  const Choices choices = choices_for(shape, size_of(element), count);
  run_tuned(call, std::move(source), choices, {count},
            [&](const KernelSource& chosen, std::size_t value) {
              const std::size_t tile =
                  shape.is_wide ? shape.group * value : shape.serial_tile(count, value);
              const std::size_t tiles = divide_up(count, tile);
              std::uint32_t measures_lengths = 0;
              const TileTree::Launch launch = [&](Pass pass, const View<std::uint64_t>& nodes) {
                Arguments arguments = input.arguments(
                    {argument(out.elements), argument(out.positions), argument(out.count), nodes,
                     count, std::uint64_t{out.positions.size()}, measures_lengths, pass});
                if (!shape.is_wide) arguments.emplace_back(static_cast<std::uint32_t>(tile));
                queue.launch_list(chosen.kernel("select_kept"), {tiles * shape.group}, arguments);
              };
              TileTree tree(call, shape, tiles, 1);
              if (variant == kPartition) return tree.run_in_two_passes(chosen, launch);
              tree.run(chosen, launch);
              if (variant != kRunLengths) return;
              measures_lengths = 1;
              tree.run_again(launch);
            });
}

void check_outputs(const Call& call, const Input& input, const Numbers& x, const Outputs& out) {
  const Named elements{"out", out.elements};
  const Named lengths{"lengths", out.positions};
  const Named count{"count", out.count};
  for (const Named& written : {elements, lengths, count}) call.require_present(written);
  call.require_type(elements, x.type());
  call.require_same_size(elements, {"x", x});
  call.require_type(count, NumberType::int64);
  call.require_size(count, 1);
  call.require_apart_or_in_place(elements, {"x", x});
  input.require_apart(lengths);
  input.require_apart(count);
  call.require_apart(lengths, elements);
  call.require_apart(count, elements);
  call.require_apart(count, lengths);
}

void select_elements(const Call& call, std::string_view variant, const Numbers& x,
                     const Predicate& predicate, const Outputs& out) {
  for (const Operand& operand : predicate.operands) {
    const auto* buffer = std::get_if<Numbers>(&operand.value);
    if (buffer != nullptr) call.require_apart({"out", out.elements}, {operand.name, *buffer});
  }
  const Expression expression = expression_of(x, predicate);
  const Named elements{"x", x};
  Input input(call, "predicate", expression, &elements);
  if (input.is_indexed(0))
    call.refuse(
        "`x` is the element, so it has no subscript; give the buffer under another name too");
  check_outputs(call, input, x, out);
  if (!overlap(x, out.elements)) return launch_selection(call, variant, input, x.type(), out);

  // A tile writes where earlier ones read, so work in place reads a copy.
  const Temporary copy(call.queue(), x.type(), x.size());
  call.queue().copy(x.bytes(), copy.numbers().bytes());
  const Expression of_copy = expression_of(copy.numbers(), predicate);
  Input copied(call, "predicate", of_copy);
  launch_selection(call, variant, copied, x.type(), out);
}

}  // namespace

void select_positions(const Call& call, const Numbers& x, const Predicate& predicate,
                      const Numbers& positions, const Numbers& count) {
  const Expression expression = expression_of(x, predicate);
  Input input(call, "predicate", expression);
  launch_selection(call, kPositions, input, x.type(), {none_of(x.type()), positions, count});
}

}  // namespace algorithm

using algorithm::Call;
using algorithm::none_of;

void select(const Queue& queue, const Numbers& x, const Predicate& predicate, const Numbers& out,
            const Numbers& count) {
  algorithm::select_elements({"select", queue}, algorithm::kSelect, x, predicate,
                             {out, none_of(NumberType::int64), count});
}

void partition(const Queue& queue, const Numbers& x, const Predicate& predicate, const Numbers& out,
               const Numbers& count) {
  algorithm::select_elements({"partition", queue}, algorithm::kPartition, x, predicate,
                             {out, none_of(NumberType::int64), count});
}

void unique(const Queue& queue, const Numbers& x, const Numbers& out, const Numbers& count) {
  const Call call("unique", queue);
  call.require_usable({"x", x});
  algorithm::select_elements(call, algorithm::kUnique, x, "x",
                             {out, none_of(NumberType::int64), count});
}

void run_lengths(const Queue& queue, const Numbers& x, const Numbers& out, const Numbers& lengths,
                 const Numbers& count) {
  const Call call("run_lengths", queue);
  call.require_usable({"x", x});
  call.require_same_size({"lengths", lengths}, {"x", x});
  require_holds(call, {"lengths", lengths}, x.size());
  algorithm::select_elements(call, algorithm::kRunLengths, x, "x", {out, lengths, count});
}

}  // namespace stoker
