// A library transforms the last axes of a dense array, unscaled. Whatever else a call asks for is
// done by one copy before it and one after it, each of which is left out if it would change
// nothing.

#include "stoker/fft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "algorithm/libraries/fft_plans.hpp"
#include "algorithm/libraries/fft_request.hpp"
#include "algorithm/libraries/operands.hpp"
#include "algorithm/libraries/submit.hpp"

namespace stoker::algorithm::libraries {
namespace {

using fft::Shape;
using fft::Values;

std::size_t parts_in(bool is_complex, std::size_t count) { return is_complex ? 2 * count : count; }

void require_shape(const Call& call, std::string_view name, const Values& values,
                   const Shape& shape) {
  const std::size_t count = element_count(call.algorithm(), shape);
  if (values.parts.size() == parts_in(values.is_complex, count)) return;
  call.refuse(fmt::format("`{}` has {} elements, and must have {} for the shape ({})", name,
                          values.parts.size() / parts_in(values.is_complex, 1), count,
                          fmt::join(shape, ", ")));
}

void check_fft_buffers(const Call& call, const FftRequest& request, const Values& x,
                       const Values& out) {
  const NumberType type = x.parts.type();
  if (type != NumberType::float32 && type != NumberType::float64) {
    call.refuse(fmt::format("`x` must hold float32 or float64, real or complex, and holds {}",
                            to_string(type)));
  }
  call.require_usable({"x", x.parts});
  call.require_present({"out", out.parts});
  if (request.is_real && !request.is_inverse && x.is_complex)
    call.refuse("`x` must be real, and is complex");
  const bool is_result_complex = !(request.is_real && request.is_inverse);
  if (out.is_complex != is_result_complex || out.parts.type() != type) {
    call.refuse(fmt::format("`out` must hold {} numbers of {}",
                            is_result_complex ? "complex" : "real", to_string(type)));
  }
  require_shape(call, "x", x, request.input);
  require_shape(call, "out", out, request.result);
  if (x.is_complex && out.is_complex && x.parts.size() == out.parts.size()) {
    call.require_apart_or_in_place({"out", out.parts}, {"x", x.parts});
  } else {
    call.require_apart({"out", out.parts}, {"x", x.parts});
  }
}

/// The axes of the array in the order that the library wants: the batch's, then the transform's.
std::vector<std::size_t> library_order(const FftRequest& request) {
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < request.input.size(); ++index) {
    if (std::ranges::count(request.axes, index, &FftRequest::Axis::index) == 0)
      order.push_back(index);
  }
  for (const FftRequest::Axis& axis : request.axes) order.push_back(axis.index);
  return order;
}

/// An axis of one point changes nothing, and is left out. So the rank may be 0.
backend::Transform transform_of(const FftRequest& request, NumberType type) {
  backend::Transform transform{.type = type,
                               .is_inverse = request.is_inverse,
                               .is_real = request.is_real && request.axes.back().length > 1,
                               .rank = 0,
                               .lengths = {},
                               .batch = 1};
  Shape batch = request.result;
  for (const FftRequest::Axis& axis : request.axes) {
    batch[axis.index] = 1;
    if (axis.length > 1) transform.lengths.at(transform.rank++) = axis.length;
  }
  for (const std::size_t size : batch) transform.batch *= size;
  return transform;
}

/// What the library reads or writes. Its sizes are listed in the order of the caller's axes.
struct LibraryArray {
  Shape shape;
  bool is_complex;
  std::size_t parts;
};

LibraryArray library_array(const Call& call, const FftRequest& request,
                           const backend::Transform& transform, bool is_spectrum) {
  Shape shape = request.input;
  for (const FftRequest::Axis& axis : request.axes) shape[axis.index] = axis.length;
  std::size_t& last = shape[request.axes.back().index];
  if (transform.is_real && is_spectrum) last = last / 2 + 1;
  const bool is_complex = is_spectrum || !transform.is_real;
  return {shape, is_complex, parts_in(is_complex, element_count(call.algorithm(), shape))};
}

Arrangement arrange_input(const FftRequest& request, const LibraryArray& input) {
  Shape strides(request.input.size(), 1);
  for (std::size_t index = strides.size() - 1; index > 0; --index)
    strides[index - 1] = strides[index] * request.input[index];
  std::vector<GatheredAxis> axes;
  for (const std::size_t index : library_order(request))
    axes.push_back({input.shape[index], request.input[index], strides[index]});
  if (!request.is_real || !request.is_inverse) return Arrangement(axes);
  return Arrangement(axes, request.axes.size(), request.axes.back().length);
}

Arrangement arrange_result(const FftRequest& request, const LibraryArray& output) {
  std::vector<GatheredAxis> axes(request.result.size());
  const std::vector<std::size_t> order = library_order(request);
  std::size_t stride = 1;
  for (auto index = order.rbegin(); index != order.rend(); ++index) {
    axes[*index] = {request.result[*index], output.shape[*index], stride};
    stride *= output.shape[*index];
  }
  return Arrangement(axes);
}

/// Whether the library can work on the caller's buffer itself.
bool serves_as(const Values& values, const LibraryArray& array, const Arrangement& arrangement) {
  const detail::Memory& memory = detail::Access::memory(values.parts.bytes());
  // A cl_mem is a pointer to a struct, which may be aligned less than its memory is.
  const bool is_handle =
      detail::Access::make<Device>(memory.device).info().backend == Backend::opencl;
  const std::uintptr_t base = is_handle ? 0 : reinterpret_cast<std::uintptr_t>(memory.base);
  return arrangement.is_plain() && values.is_complex == array.is_complex &&
         values.parts.size() == array.parts &&
         (base + memory.offset) % (2 * size_of(values.parts.type())) == 0;
}

void run_plan(const Call& call, const std::shared_ptr<backend::TransformPlan>& plan,
              const Values& from, const Values& to) {
  const Buffer<char> workspace =
      call.queue().allocate<char>(plan->workspace_bytes, {.tag = "stoker fft"});
  submit_to_library(call, {from.parts.bytes(), to.parts.bytes(), workspace},
                    [plan](void* native, Places at) { plan->run(native, at[0], at[1], at[2]); });
}

void run_fft(const Call& call, const FftRequest& request, const Values& x, const Values& out) {
  const Queue& queue = call.queue();
  const NumberType type = x.parts.type();
  backend::Transform transform = transform_of(request, type);
  std::shared_ptr<backend::TransformPlan> plan;
  if (transform.is_real) plan = plan_for(call, transform);
  if (!plan) transform.is_real = false;
  if (!plan && transform.rank > 0) plan = plan_for(call, transform);

  const LibraryArray input = library_array(call, request, transform, request.is_inverse);
  const LibraryArray output = library_array(call, request, transform, !request.is_inverse);
  const Arrangement way_in = arrange_input(request, input);
  const Arrangement way_out = arrange_result(request, output);
  const bool copies_in = !serves_as(x, input, way_in);
  const bool copies_out = !plan || !serves_as(out, output, way_out);

  Values from = x;
  std::optional<Temporary> own_input;
  if (copies_in) {
    from = {own_input.emplace(queue, type, input.parts).numbers(), input.is_complex};
    rearrange(queue, x, from, way_in, copies_out ? 1 : request.factor);
  }

  Values to = out;
  std::optional<Temporary> own_output;
  if (copies_out) {
    const bool is_in_place = !plan || (copies_in && !transform.is_real);
    to = is_in_place
             ? from
             : Values(own_output.emplace(queue, type, output.parts).numbers(), output.is_complex);
  }
  if (plan) run_plan(call, plan, from, to);

  if (copies_out) {
    rearrange(queue, to, out, way_out, request.factor);
  } else if (!copies_in && request.factor != 1) {
    scale_numbers(queue, out.parts, request.factor);
  }
}

}  // namespace
}  // namespace stoker::algorithm::libraries

namespace stoker::fft {

void Function::operator()(const Queue& queue, const Values& x, const Values& out,
                          const Shape& shape, const Options& options) const {
  const algorithm::Call call(name_, queue);
  const algorithm::libraries::FftRequest request(name_, shape, options);
  algorithm::libraries::check_fft_buffers(call, request, x, out);
  if (out.parts.size() == 0) return;
  // An empty input that is padded is all zeros.
  if (x.parts.size() == 0) return queue.fill(out.parts.bytes(), 0);
  algorithm::libraries::run_fft(call, request, x, out);
}

Shape Function::result_shape(const Shape& shape, const Options& options) const {
  return algorithm::libraries::FftRequest(name_, shape, options).result;
}

}  // namespace stoker::fft
