// The uses of <stoker/cuda.hpp> and <stoker/thrust.hpp>.

#include <cassert>
#include <iostream>
#include <stoker/cuda.hpp>
#include <stoker/thrust.hpp>

int main() try {
  // Use of: wrap_cuda, cuda_stream
  cudaStream_t stream = nullptr;
  assert(cudaStreamCreate(&stream) == cudaSuccess);
  const stoker::Queue queue = stoker::wrap_cuda(stream);
  assert(stoker::cuda_stream(queue) == stream);

  // Use of: cuda_view, wrap_cuda_default_stream, cuda_synchronize
  int* mine = nullptr;
  assert(cudaMalloc(&mine, 400) == cudaSuccess);
  const stoker::Queue legacy = stoker::wrap_cuda_default_stream(queue.device());
  legacy.fill(stoker::cuda_view(legacy, mine, 100), 0);
  stoker::cuda_synchronize(queue.device());

  // Use of: ThrustAllocator::allocate, ThrustAllocator::deallocate
  stoker::ThrustAllocator<int> allocator(queue);
  allocator.deallocate(allocator.allocate(100), 100);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
