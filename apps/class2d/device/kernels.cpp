#include "device/kernels.hpp"

#include <algorithm>
#include <embedded/class2d.hpp>

namespace stoker::class2d {
namespace {

template <class... Files>
Source joined(const char* name, Files... files) {
  Source source{"", name};
  for (const std::string_view file : {embedded::layout_h, embedded::vectors_cl, files...})
    source.text += file;
  return source;
}

Source spectra_source() {
  return joined("class2d spectra", embedded::optics_cl, embedded::spectra_cl);
}
Source search_source() {
  return joined("class2d search", embedded::significance_cl, embedded::coarse_cl,
                embedded::drawing_cl, embedded::search_cl);
}
Source sums_source() { return joined("class2d sums", embedded::sums_cl); }

Kernel product_for(const Device& device, bool is_precise) {
  const std::string type = device.info().has_tensor_cores && !is_precise ? "tf32" : "float";
  const BuildOptions options{{{"LEFT", "stoker_left_" + type}, {"RIGHT", "stoker_right_" + type}}};
  return device.build(joined("class2d product", embedded::product_cl), options).kernel("multiply");
}

}  // namespace

Kernels::Kernels(const Device& device, bool is_precise)
    : queue(device),
      lanes(device.info().sub_group_size),
      run(device.info().kind == DeviceKind::cpu ? 16 : 4),
      spectra(device.build(spectra_source())),
      classes(device.build(joined("class2d classes", embedded::classes_cl))),
      search(device.build(search_source())),
      sums(device.build(sums_source())),
      multiply_(product_for(device, is_precise)) {}

Kernels Kernels::in_blocks() const {
  const BuildOptions options{{{"IN_BLOCKS", "1"}}};
  Kernels other = *this;
  other.search = queue.device().build(search_source(), options);
  other.sums = queue.device().build(sums_source(), options);
  return other;
}

Program Kernels::spectra_with_optics() const {
  const BuildOptions options{{{"HAS_OPTICS", "1"}}};
  return queue.device().build(spectra_source(), options);
}

Program Kernels::helices() const {
  return queue.device().build(joined("class2d helices", embedded::helices_cl));
}

Buffer<float> Kernels::operand(std::size_t rows, std::size_t depth, std::string_view tag) const {
  return queue.allocate<float>((rows + 15) * depth, {tag});
}

void Kernels::multiply(const View<float>& left, std::size_t rows, const View<float>& right,
                       std::size_t columns, std::size_t depth, const View<float>& out) const {
  const std::size_t width = lanes == 1 ? 16 : 128;
  const std::size_t group = lanes == 1 ? 1 : std::min<std::size_t>(8 * lanes, 256);
  queue.launch(multiply_, {(columns + width - 1) / width * group, (rows + 127) / 128},
               Group{group, 1}, left, right, narrow(rows), narrow(columns), narrow(depth), out);
}

}  // namespace stoker::class2d
