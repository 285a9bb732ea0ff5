#include "stoker/gather.hpp"

#include "algorithm/conversion.hpp"
#include "algorithm/transform.hpp"
#include "embedded/algorithm.hpp"

namespace stoker {
namespace {

using algorithm::bits_of;
using algorithm::Call;
using algorithm::Named;

/// `read` holds the elements that move.
void check_buffers(const Call& call, const Named& read, const Named& indices, const Named& out) {
  for (const Named& buffer : {read, indices, out}) call.require_present(buffer);
  if (algorithm::is_floating(indices.numbers.type()))
    call.refuse(
        fmt::format("`indices` must be integers, and are {}", to_string(indices.numbers.type())));
  call.require_type(out, read.numbers.type());
  call.require_apart(out, read);
}

}  // namespace

void gather(const Queue& queue, const Numbers& source, const Numbers& indices, const Numbers& out) {
  const Call call("gather", queue);
  check_buffers(call, {"source", source}, {"indices", indices}, {"out", out});
  call.require_same_size({"out", out}, {"indices", indices});
  call.require_apart_or_in_place({"out", out}, {"indices", indices});
  const Expression gathered{"source[indices]", {{"source", bits_of(source)}, {"indices", indices}}};
  algorithm::Input input(call, "source", gathered);
  input.subscript_fault = "one of the `indices` was outside `source`";
  write_values(call, input, bits_of(out));
}

void scatter(const Queue& queue, const Numbers& values, const Numbers& indices,
             const Numbers& out) {
  using algorithm::argument;
  const Call call("scatter", queue);
  check_buffers(call, {"values", values}, {"indices", indices}, {"out", out});
  call.require_same_size({"indices", indices}, {"values", values});
  call.require_apart({"out", out}, {"indices", indices});
  if (values.size() == 0) return;
  algorithm::KernelSource source(call, algorithm::Shape(call), {embedded::scatter_cl});
  source.define("ELEMENT", bits_of(out).type()).define("INDEX", indices.type());
  const detail::FaultWatch watch(queue, "scatter: one of the `indices` was outside `out`");
  launch_each(call, source.kernel("scatter"), values.size(),
              {argument(values), argument(indices), argument(out), std::uint64_t{out.size()},
               watch.flag()});
}

}  // namespace stoker
