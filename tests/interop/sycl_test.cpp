#include <stoker/sycl.hpp>

#include "conformance/suite.hpp"

namespace {

using Sycl = Conformance;

TEST_F(Sycl, AWrappedQueueKeepsItsContext) {
  const sycl::device chosen = stoker::sycl_queue(queue).get_device();
  EXPECT_EQ(stoker::wrap_sycl(sycl::queue(chosen, sycl::property::queue::in_order())).device(),
            device);

  sycl::queue native(sycl::context(chosen), chosen, sycl::property::queue::in_order());
  const stoker::Queue wrapped = stoker::wrap_sycl(native);
  EXPECT_NE(wrapped.device(), device);
  const auto pooled = wrapped.upload(std::vector{1, 2, 3});
  EXPECT_EQ(sycl::get_pointer_type(pooled.data(), native.get_context()), sycl::usm::alloc::device);

  int* own = sycl::malloc_shared<int>(3, native);
  native.memcpy(own, pooled.data(), 12);
  wrapped.launch(
      wrapped.device().kernel("kernel void k(global int* v) { v[get_global_id(0)] *= 10; }", "k"),
      {3}, stoker::sycl_view(wrapped, own, 3));
  native.wait();
  EXPECT_EQ(std::vector(own, own + 3), (std::vector{10, 20, 30}));
  sycl::free(own, native);
}

TEST_F(Sycl, TheUsmAllocatorServesContainers) {
  const std::vector<int, stoker::UsmAllocator<int>> values(100, 7,
                                                           stoker::UsmAllocator<int>(queue));
  EXPECT_EQ(sycl::get_pointer_type(values.data(), stoker::sycl_queue(queue).get_context()),
            sycl::usm::alloc::host);
  EXPECT_EQ(device.pool(stoker::MemoryKind::pinned).statistics().live_bytes, 400U);
}

TEST_F(Sycl, DeclaredNativeWorkKeepsItsBuffer) {
  const stoker::Queue other(device);
  const auto out = zeros<unsigned>(1);
  const auto busy = zeros<unsigned>(1);
  {
    const auto in = queue.upload(std::vector{41U});
    queue.finish();
    other.launch(kernel("slow_copy"), {1}, busy, busy, slow_rounds());
    in.used_on(other);
    stoker::sycl_queue(other).memcpy(out.data(), in.data(), 4);
  }
  queue.fill(queue.allocate<unsigned>(1), 0xDEAD);
  EXPECT_EQ(other.download(out)[0], 41U);
}

TEST_F(Sycl, TheDefaultQueueIsRefusedWithTheRemedy) {
  EXPECT_TRUE(throws<stoker::InvalidArgument>([] { return stoker::wrap_sycl(sycl::queue()); },
                                              {"in_order"}));
}

}  // namespace
