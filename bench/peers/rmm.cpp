#include <rmm/aligned.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include "peers/bare_allocator.hpp"

namespace {

class RmmPool : public stoker::bench::BareAllocator {
 public:
  RmmPool(cudaStream_t stream, std::size_t bytes)
      : stream_(stream), pool_(rmm::mr::cuda_memory_resource(), rmm::align_up(bytes, kAlignment)) {}

  void* allocate(std::size_t bytes) override { return pool_.allocate(stream_, bytes, kAlignment); }
  void free(void* memory, std::size_t bytes) override {
    pool_.deallocate(stream_, memory, bytes, kAlignment);
  }

 private:
  static constexpr std::size_t kAlignment = rmm::CUDA_ALLOCATION_ALIGNMENT;

  cuda::stream_ref stream_;
  rmm::mr::pool_memory_resource pool_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareAllocator* stoker_peer(
    void* stream, std::size_t bytes) {
  return new RmmPool(static_cast<cudaStream_t>(stream), bytes);
}
