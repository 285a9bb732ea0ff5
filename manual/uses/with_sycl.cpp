// The uses of <stoker/sycl.hpp>.

#include <cassert>
#include <iostream>
#include <stoker/sycl.hpp>

int main() try {
  // Use of: wrap_sycl, sycl_queue
  const sycl::queue native;
  const stoker::Queue queue = stoker::wrap_sycl(native);
  assert(stoker::sycl_queue(queue).get_context() == native.get_context());

  // Use of: sycl_view
  int* mine = sycl::malloc_device<int>(100, native);
  queue.fill(stoker::sycl_view(queue, mine, 100), 0);
  queue.finish();
  sycl::free(mine, native);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
