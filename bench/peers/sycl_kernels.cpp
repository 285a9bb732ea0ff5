// stream.cl and the pool's `touch`, as a SYCL programmer would write them. DPC++ compiles this file
// ahead of time, for the devices whose adapter builds no OpenCL C.

#include "peers/sycl_kernels.hpp"

namespace {

/// Of DPC++'s ways to launch, this is the quickest: it makes no event.
template <class Body>
void launch(sycl::queue& queue, sycl::nd_range<1> items, Body body) {
  sycl::ext::oneapi::experimental::nd_launch(
      queue, items, [=](sycl::nd_item<1> item) { body(item.get_global_id(0)); });
}

template <auto Value>
void stream(sycl::queue& queue, sycl::nd_range<1> items, std::span<void* const> buffers, float s) {
  auto* out = static_cast<sycl::float4*>(buffers[0]);
  const auto* a = static_cast<const sycl::float4*>(buffers[1]);
  const auto* b = static_cast<const sycl::float4*>(buffers[2]);
  launch(queue, items, [=](std::size_t i) { out[i] = Value(a[i], b[i], s); });
}

sycl::float4 copy(sycl::float4 a, sycl::float4 /*b*/, float /*s*/) { return a; }
sycl::float4 scale(sycl::float4 a, sycl::float4 /*b*/, float s) { return s * a; }
sycl::float4 add(sycl::float4 a, sycl::float4 b, float /*s*/) { return a + b; }
sycl::float4 triad(sycl::float4 a, sycl::float4 b, float s) { return a + s * b; }

void touch(sycl::queue& queue, sycl::nd_range<1> items, std::span<void* const> buffers, float x) {
  launch(queue, items, [=, v = static_cast<float*>(buffers[0])](std::size_t) { v[0] = x; });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::SyclKernels stoker_peer;

stoker::bench::SyclKernels stoker_peer{{"copy", stream<copy>},
                                       {"scale", stream<scale>},
                                       {"add", stream<add>},
                                       {"triad", stream<triad>},
                                       {"touch", touch}};
