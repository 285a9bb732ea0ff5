// A native SYCL 2020 program that keeps its own out-of-order queue and kernel, and takes its USM
// and its group size from Stoker.

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <stoker/sycl.hpp>
#include <vector>

#include "stopwatch.hpp"

int main() try {
  constexpr std::size_t kCount = 10'000'000;
  const Stopwatch total;
  sycl::queue native(sycl::property::queue::enable_profiling{});
  const stoker::Queue queue = stoker::wrap_sycl(native);

  const stoker::HostBuffer<int> host = queue.allocate_host<int>(kCount);
  const stoker::Buffer<int> device = queue.allocate<int>(kCount);
  std::iota(host.begin(), host.end(), -5'000'000);
  std::vector<int> expected(host.begin(), host.end());
  const double loop_seconds = seconds_of([&] {
    for (int& value : expected) value *= 2;
  });

  int* const values = device.data();
  sycl::event doubled;
  const auto twice = [&](const stoker::Group& group) {
    const sycl::nd_range<1> range((kCount + group[0] - 1) / group[0] * group[0], group[0]);
    doubled = native.parallel_for(range, [=](sycl::nd_item<1> item) {
      if (const std::size_t i = item.get_global_id(0); i < kCount) values[i] *= 2;
    });
  };
  const std::size_t max_group = queue.device().info().max_group_size;
  // The first launch compiles the kernel, and Stoker tries its groups on the next.
  queue.fill(device, 0);
  for (int launch = 0; launch < 40; ++launch, queue.finish())
    queue.native("twice", {kCount}, max_group, twice);
  native.copy(host.data(), values, kCount).wait_and_throw();

  const double wall_seconds = seconds_of([&] {
    queue.native("twice", {kCount}, max_group, twice);
    native.wait_and_throw();
  });
  const auto nanoseconds = doubled.get_profiling_info<sycl::info::event_profiling::command_end>() -
                           doubled.get_profiling_info<sycl::info::event_profiling::command_start>();
  native.copy(values, host.data(), kCount).wait_and_throw();
  const bool right = std::equal(host.begin(), host.end(), expected.begin());

  std::printf("device              %s\n", queue.device().info().name.c_str());
  std::printf("host loop           %.3f ms\n", loop_seconds * 1e3);
  std::printf("kernel, wall clock  %.3f ms\n", wall_seconds * 1e3);
  std::printf("kernel, profiled    %.3f ms\n", static_cast<double>(nanoseconds) / 1e6);
  std::printf("total               %.3f ms\n", total.seconds() * 1e3);
  std::printf(right ? "all %zu elements are right\n" : "some of the %zu elements are wrong\n",
              kCount);
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "sycl_usm: %s\n", error.what());
  return 1;
}
