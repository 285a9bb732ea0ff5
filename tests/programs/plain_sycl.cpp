// A SYCL program that knows nothing of Stoker, for `stoker profile`.

#include <cstdio>
#include <sycl/sycl.hpp>
#include <vector>

class Twice;

int main() {
  constexpr std::size_t kCount = 1024;
  sycl::queue queue{sycl::property::queue::in_order()};
  const std::vector<int> input(kCount, 21);
  int* const values = sycl::malloc_device<int>(kCount, queue);
  int* const output = sycl::malloc_host<int>(kCount, queue);
  queue.copy(input.data(), values, kCount);
  queue.parallel_for<Twice>(sycl::nd_range<1>(kCount, 64),
                            [=](sycl::nd_item<1> item) { values[item.get_global_id(0)] *= 2; });
  queue.copy(values, output, kCount).wait();
  std::printf("%d\n", output[kCount - 1]);
}
