#include "backend/sycl/launch.hpp"

namespace stoker::backend::dpcpp {
namespace {

void set_argument(sycl::handler& handler, int index, const Value& value) {
  if (value.form == Value::Form::bytes) {
    handler.set_arg(index, experimental::raw_kernel_arg(value.place.base, value.bytes));
  } else if (value.form == Value::Form::local) {
    handler.set_arg(index, sycl::local_accessor<char>(value.bytes, handler));
  } else {
    handler.set_arg(index, static_cast<void*>(value.place.address()));
  }
}

/// SYCL's last dimension is OpenCL's first.
template <int Dimensions>
sycl::nd_range<Dimensions> range_of(const Launch& launch) {
  sycl::range<Dimensions> items;
  sycl::range<Dimensions> group;
  for (int d = 0; d < Dimensions; ++d) {
    const auto ours = static_cast<std::size_t>(Dimensions - 1 - d);
    group[d] = launch.group.at(ours);
    items[d] = launch.groups.at(ours) * group[d];
  }
  return {items, group};
}

}  // namespace

void describe_launch(sycl::handler& handler, Kernel& kernel, const Launch& launch) {
  const sycl::kernel& handle = static_cast<SyclKernel&>(kernel).handle;
  int index = 0;
  for (const Value& value : launch.values) set_argument(handler, index++, value);
  if (launch.dimensions == 1) handler.parallel_for(range_of<1>(launch), handle);
  if (launch.dimensions == 2) handler.parallel_for(range_of<2>(launch), handle);
  if (launch.dimensions == 3) handler.parallel_for(range_of<3>(launch), handle);
}

}  // namespace stoker::backend::dpcpp
