#include <algorithm>
#include <chrono>
#include <future>
#include <stoker/sycl.hpp>
#include <thread>

#include "conformance/suite.hpp"

namespace {

using stoker::Group;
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

TEST_F(Sycl, TheNativeQueueWaitsForWorkFromBeforeItWasAskedFor) {
  const auto in = queue.upload(std::vector{41U});
  const auto out = zeros<unsigned>(1);
  const auto host = queue.allocate_host<unsigned>(1);
  host[0] = 0;
  queue.launch(kernel("slow_copy"), {1}, in, out, slow_rounds());
  queue.copy(out, host);
  unsigned seen = 0;
  stoker::sycl_queue(queue)
      .submit([&](sycl::handler& handler) { handler.host_task([&] { seen = host[0]; }); })
      .wait();
  EXPECT_EQ(seen, 41U);
}

/// On the program's own queue, which is in order or not.
class SyclQueue : public Conformance, public testing::WithParamInterface<bool> {
 protected:
  /// Long enough for any work that wrongly overtakes it to do so.
  sycl::event slow_host_task() {
    return native.submit([](sycl::handler& handler) {
      handler.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds(200)); });
    });
  }

  sycl::queue native{
      stoker::sycl_queue(queue).get_device(),
      GetParam() ? sycl::property_list{sycl::property::queue::in_order()} : sycl::property_list{}};
  const stoker::Queue wrapped = stoker::wrap_sycl(native);
  const stoker::Kernel add =
      device.kernel("kernel void k(global int* v, int x) { v[get_global_id(0)] += x; }", "k");
};

TEST_P(SyclQueue, CommandsKeepTheirPlaceAmongNativeOnes) {
  constexpr std::size_t kCount = 1 << 20;
  const auto values = wrapped.allocate<int>(kCount);
  const auto host = wrapped.allocate_host<int>(kCount);
  for (int round = 0; round < 20; ++round) {
    native.fill(values.data(), round, kCount);
    wrapped.launch(add, {kCount}, values, 100);
    native.copy(values.data(), host.data(), kCount);
    native.wait();
    ASSERT_EQ(std::count(host.begin(), host.end(), round + 100), kCount);
  }
}

TEST_P(SyclQueue, ALibrarysWorkKeepsItsPlaceBehindAHostTask) {
  const auto signal = wrapped.upload(std::vector<float>{0, 0});
  const auto spectrum = wrapped.allocate<std::complex<float>>(2);
  const auto host = wrapped.allocate_host<float>(2);
  // The plan is made first, as that takes longer than the host task does.
  stoker::fft::rfft(wrapped, signal, spectrum, {2});
  wrapped.finish();
  std::fill(host.begin(), host.end(), 7);
  native.copy(host.data(), signal.data(), 2, slow_host_task());
  stoker::fft::rfft(wrapped, signal, spectrum, {2});
  std::complex<float> sum;
  native.copy(spectrum.data(), &sum, 1).wait();
  EXPECT_EQ(sum.real(), 14);

  // The program never sees this queue, but it follows one that has a host task.
  const stoker::Queue follower(device);
  std::fill(host.begin(), host.end(), 8);
  native.copy(host.data(), signal.data(), 2, slow_host_task());
  follower.wait(wrapped.record());
  stoker::fft::rfft(follower, signal, spectrum, {2});
  EXPECT_EQ(follower.download(spectrum)[0].real(), 16);
}

TEST_P(SyclQueue, CommandsKeepTheirPlaceBehindAHostTask) {
  const auto values = wrapped.upload(std::vector{0, 0});
  const auto host = wrapped.allocate_host<int>(2);
  std::fill(host.begin(), host.end(), 7);
  native.copy(host.data(), values.data(), 2, slow_host_task());
  for (int x = 1; x <= 3; ++x) wrapped.launch(add, {2}, Group{1}, values, x);
  native.copy(values.data(), host.data(), 2).wait();
  EXPECT_EQ(std::vector(host.begin(), host.end()), (std::vector{13, 13}));
}

TEST_P(SyclQueue, OnlyAnOutOfOrderQueueBlocksItsCallerBehindAHostTask) {
  const auto values = wrapped.upload(std::vector{0, 0});
  const stoker::Queue other(device);
  std::promise<void> gate;
  const std::future<void> opened = gate.get_future();
  bool caller_came_back = false;
  native.submit([&](sycl::handler& handler) {
    const auto patience = std::chrono::milliseconds(GetParam() ? 60'000 : 100);
    handler.host_task([&, patience] {
      caller_came_back = opened.wait_for(patience) == std::future_status::ready;
    });
  });
  wrapped.launch(add, {2}, Group{1}, values, 5);
  other.wait(wrapped.record());
  other.launch(add, {2}, Group{1}, values, 100);
  gate.set_value();
  EXPECT_EQ(other.download(values), (std::vector{105, 105}));
  EXPECT_EQ(caller_came_back, GetParam());
}

TEST_P(SyclQueue, AReusedBlockWaitsForItsLastTenantsNativeWork) {
  const auto host = wrapped.allocate_host<int>(1);
  auto first = wrapped.upload(std::vector{41});
  const int* const address = first.data();
  native.copy(address, host.data(), 1, slow_host_task());
  first = {};
  const auto second = wrapped.allocate<int>(1);
  EXPECT_EQ(second.data(), address);
  native.memset(second.data(), 0, sizeof(int));
  wrapped.finish();
  EXPECT_EQ(host[0], 41);
}

INSTANTIATE_TEST_SUITE_P(InOrder, SyclQueue, testing::Bool());

TEST_F(Sycl, TheDefaultQueuesEventsTimeItsNativeWork) {
  sycl::queue native(stoker::sycl_queue(queue).get_device());
  const stoker::Queue wrapped = stoker::wrap_sycl(native);
  const stoker::Event start = wrapped.record();
  native.submit([](sycl::handler& handler) {
    handler.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds(200)); });
  });
  const stoker::Event end = wrapped.record();
  EXPECT_GT(end.seconds_since(start), 0.1);
}

}  // namespace
