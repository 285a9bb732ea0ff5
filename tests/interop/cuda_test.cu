#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <algorithm>
#include <random>
#include <set>
#include <stoker/cuda.hpp>
#include <stoker/thrust.hpp>

#include "conformance/suite.hpp"

namespace {

__global__ void add_one(int* values) { values[threadIdx.x] += 1; }

__global__ void count(int* values, std::size_t size) {
  const std::size_t at = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at < size) values[at] += 1;
}

using Cuda = Conformance;

/// Linking the driver would keep this program from starting, and skipping, where there is none.
#define DRIVER(function) reinterpret_cast<decltype(&function)>(driver_function(#function))

void* driver_function(const char* name) {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault);
  return function;
}

TEST_F(Cuda, StokerAndNativeKernelsShareAStream) {
  cudaStream_t created = nullptr;
  ASSERT_EQ(cudaStreamCreate(&created), cudaSuccess);
  for (cudaStream_t stream : {created, cudaStream_t{}}) {
    int* own = nullptr;
    ASSERT_EQ(cudaMalloc(&own, 12), cudaSuccess);
    {
      const stoker::Queue wrapped = stoker::wrap_cuda(stream);
      EXPECT_EQ(wrapped.device(), device);
      const auto pooled = wrapped.upload(std::vector{1, 2, 3});
      wrapped.native("add one", [&] { add_one<<<1, 3, 0, stream>>>(pooled.data()); });
      wrapped.launch(device.kernel("kernel void k(global int* a, global int* b) { "
                                   "b[get_global_id(0)] = 10 * a[get_global_id(0)]; }",
                                   "k"),
                     {3}, pooled, stoker::cuda_view(wrapped, own, 3));
    }
    std::vector<int> values(3);
    ASSERT_EQ(cudaMemcpyAsync(values.data(), own, 12, cudaMemcpyDeviceToHost, stream), cudaSuccess);
    ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    EXPECT_EQ(values, (std::vector{20, 30, 40}));
    cudaFree(own);
  }
  EXPECT_EQ(cudaStreamDestroy(created), cudaSuccess);
}

TEST_F(Cuda, ANativeKernelIsTunedOnItsOwnLaunches) {
  const auto values = zeros<int>(50'000'001);
  std::set<std::size_t> tried;
  for (int launch = 0; launch < 40; ++launch, queue.finish()) {
    // A name of its own keeps an earlier run's result out.
    static const std::string name = "count " + std::to_string(std::random_device()());
    queue.native(name, {values.size()}, 1024, [&](const stoker::Group& group) {
      tried.insert(group[0]);
      count<<<(values.size() + group[0] - 1) / group[0], group[0], 0, stoker::cuda_stream(queue)>>>(
          values.data(), values.size());
    });
  }
  EXPECT_GT(tried.size(), 3U);
  EXPECT_EQ(std::ranges::count(queue.download(values), 40), 50'000'001);
}

TEST_F(Cuda, ANewStreamAtADeadOnesAddressInheritsNothing) {
  const auto out = zeros<unsigned>(1);
  queue.finish();
  for (const bool is_first : {true, false}) {
    cudaStream_t stream = nullptr;
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    {
      const stoker::Queue wrapped = stoker::wrap_cuda(stream);
      const auto in = wrapped.upload(std::vector{is_first ? 41U : 0xDEADU});
      if (is_first) wrapped.launch(kernel("slow_copy"), {1}, in, out, slow_rounds());
    }
    cudaStreamDestroy(stream);
  }
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_EQ(queue.download(out)[0], 41U);
}

TEST_F(Cuda, RawAllocationsAndThrust) {
  const cudaStream_t stream = stoker::cuda_stream(queue);
  auto* raw = static_cast<int*>(
      stoker::allocate_raw(queue, 4000, stoker::MemoryKind::device, {.alignment = 1 << 20}));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(raw) % (1 << 20), 0U);
  const std::vector<int> ascending(counting<int>(1000, -999));
  queue.upload(ascending, stoker::cuda_view(queue, raw, 1000));
  stoker::ThrustAllocator<char> temporary(queue);
  device.pool().reset_peaks();
  thrust::sort(thrust::cuda::par(temporary).on(stream), raw, raw + 1000, thrust::greater<int>());
  EXPECT_GT(device.pool().statistics().peak_live_bytes, 4000U);
  EXPECT_EQ(queue.download(stoker::cuda_view(queue, raw, 2)), (std::vector{0, -1}));
  stoker::free_raw(queue, raw);

  const thrust::device_vector<int, stoker::ThrustAllocator<int>> sevens(
      100, 7, stoker::ThrustAllocator<int>(stoker::wrap_cuda(nullptr)));
  EXPECT_EQ(sevens[99], 7);
  EXPECT_EQ(device.pool().statistics().live_bytes, 400U);
}

TEST_F(Cuda, AFreeWithAnotherContextCurrentLeavesItCurrent) {
  auto buffer = zeros<int>(1000);
  CUcontext other = nullptr;
#if CUDA_VERSION >= 13000
  ASSERT_EQ(DRIVER(cuCtxCreate)(&other, nullptr, 0, 0), CUDA_SUCCESS);
#else
  ASSERT_EQ(DRIVER(cuCtxCreate)(&other, 0, 0), CUDA_SUCCESS);
#endif
  EXPECT_TRUE(throws<stoker::InvalidArgument>([] { return stoker::wrap_cuda(nullptr); },
                                              {"cuDevicePrimaryCtxRetain"}));
  EXPECT_EQ(queue.download(buffer)[999], 0);
  buffer = {};
  EXPECT_GT(device.pool().trim(), 0U);
  CUcontext current = nullptr;
  DRIVER(cuCtxGetCurrent)(&current);
  EXPECT_EQ(current, other);
  DRIVER(cuCtxDestroy)(other);
}

TEST_F(Cuda, ThePerThreadStreamIsRefused) {
  EXPECT_TRUE(throws<stoker::InvalidArgument>([] { return stoker::wrap_cuda(cudaStreamPerThread); },
                                              {"per-thread"}));
}

TEST_F(Cuda, TheProgramsOwnCaptureTakesLaunchesAndKeepsTheirMemory) {
  constexpr std::size_t kCount = 1 << 22;
  const auto total = zeros<std::int64_t>(1);
  const auto indices = zeros<int>(kCount);
  queue.finish();
  const auto live_bytes = [&] { return device.pool().statistics().live_bytes; };
  const std::size_t before = live_bytes();
  const cudaStream_t stream = stoker::cuda_stream(queue);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  {
    const auto source = queue.upload(std::vector<int>{1, 2});
    const auto gathered = queue.allocate<int>(kCount);
    stoker::gather(queue, source, indices, gathered);
    stoker::sum(queue, gathered, total);
  }
  EXPECT_TRUE(throws<stoker::InvalidArgument>([&] { queue.finish(); }, {"inside a capture"}));
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
  ASSERT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  EXPECT_EQ(queue.download(total)[0], 0);

  for (const int index : {0, 1}) {
    const auto other = zeros<int>(kCount);
    queue.fill(indices, index);
    ASSERT_EQ(cudaGraphLaunch(runnable, stream), cudaSuccess);
    EXPECT_EQ(queue.download(total)[0], (index + 1) * kCount);
    EXPECT_EQ(queue.download(other), std::vector<int>(kCount));
  }
  queue.fill(indices, 2);
  ASSERT_EQ(cudaGraphLaunch(runnable, stream), cudaSuccess);
  EXPECT_TRUE(throws<stoker::InvalidArgument>([&] { queue.finish(); }, {"gather"}));

  ASSERT_EQ(cudaGraphExecDestroy(runnable), cudaSuccess);
  // The driver lets go on a thread of its own.
  for (int round = 0; round < 1000 && live_bytes() != before; ++round) {
    queue.finish();
    ::usleep(5000);
  }
  EXPECT_EQ(live_bytes(), before);
}

}  // namespace
