#include "algorithm/libraries/operands.hpp"

#include <string>

#include "algorithm/kernels.hpp"
#include "algorithm/numbers.hpp"
#include "embedded/algorithm.hpp"

namespace stoker::algorithm::libraries {
namespace {

Kernel operands_kernel(const Queue& queue, std::string_view name, NumberType real) {
  const Device device = queue.device();
  return remembered_kernel(device, name, kernel_type(real), [&] {
    const std::string type(kernel_type(real));
    return device.build({std::string(embedded::operands_cl), "operands.cl"},
                        {.defines = {{"REAL", type}, {"REAL2", type + "2"}}});
  });
}

Argument real_argument(double value, NumberType real) {
  return real == NumberType::float64 ? Argument(value) : Argument(static_cast<float>(value));
}

}  // namespace

void scale_numbers(const Queue& queue, const Numbers& values, double factor) {
  queue.launch(operands_kernel(queue, "scale_numbers", values.type()), {values.size()},
               argument(values), real_argument(factor, values.type()));
}

void convert_halves(const Queue& queue, const Numbers& from, const Numbers& to) {
  const char* name = from.type() == NumberType::float16 ? "widen_halves" : "narrow_to_halves";
  queue.launch(operands_kernel(queue, name, NumberType::float32), {from.size()}, argument(from),
               argument(to));
}

Arrangement::Arrangement(std::span<const GatheredAxis> axes, std::size_t mirrored_axes,
                         std::size_t signal_length)
    : period(signal_length), mirrored(static_cast<std::uint32_t>(mirrored_axes)) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (rank >= mirrored && axis->size == 1) continue;
    if (rank > mirrored) {
      const std::size_t inner = rank - 1;
      const bool are_whole = present.at(inner) >= size.at(inner) && axis->present >= axis->size;
      if (are_whole && axis->stride == stride.at(inner) * size.at(inner)) {
        present.at(inner) = size.at(inner) *= axis->size;
        continue;
      }
    }
    size.at(rank) = axis->size;
    present.at(rank) = axis->present;
    stride.at(rank++) = axis->stride;
  }
}

bool Arrangement::is_plain() const {
  return mirrored == 0 && (rank == 0 || (rank == 1 && stride[0] == 1 && present[0] >= size[0]));
}

void rearrange(const Queue& queue, const fft::Values& from, const fft::Values& to, Arrangement how,
               double factor) {
  how.from_complex = from.is_complex;
  how.to_complex = to.is_complex;
  const NumberType real = to.parts.type();
  queue.launch(operands_kernel(queue, "rearrange", real),
               {to.parts.size() / (to.is_complex ? 2 : 1)}, argument(from.parts),
               argument(to.parts), how, real_argument(factor, real));
}

}  // namespace stoker::algorithm::libraries
