// The functions that torch.cuda.memory.CUDAPluggableAllocator looks up. They run without the GIL.

#include <mutex>
#include <unordered_map>

#include "exchange.hpp"
#include "torch_errors.hpp"

namespace stoker::python {
namespace {

struct TorchAllocations {
  /// PyTorch never destroys its streams. The caller holds the mutex.
  const Queue& queue_for(const Device& device, void* stream) {
    const std::pair key(device.id(), stream);
    if (!queues.contains(key)) queues.emplace(key, queue_for_stream(device, stream));
    return queues.at(key);
  }

  std::mutex mutex;
  std::map<int, Device> devices;
  std::map<std::pair<std::string, void*>, Queue> queues;
  std::unordered_map<void*, std::pair<Device, Buffer<char>>> blocks;
};

TorchAllocations& allocations() {
  static auto* const all = new TorchAllocations;
  return *all;
}

Buffer<char> allocate_for_torch(const Queue& queue, std::size_t bytes) {
  try {
    return queue.allocate<char>(bytes, {.tag = "PyTorch"});
  } catch (const OutOfMemory& full) {
    throw_torch_out_of_memory_if_possible(full.what());
    throw;
  }
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* stoker_torch_allocate(std::size_t bytes, int number,
                                                                      void* stream) {
  if (bytes == 0) return nullptr;
  std::unique_lock lock(allocations().mutex);
  if (!allocations().devices.contains(number))
    allocations().devices.emplace(number, Device::select("cuda:" + std::to_string(number)));
  const Queue& queue = allocations().queue_for(allocations().devices.at(number), stream);
  // A handler for a full pool may free tensors.
  lock.unlock();
  Buffer<char> block = allocate_for_torch(queue, bytes);
  void* address = block.data();
  lock.lock();
  allocations().blocks.try_emplace(address, queue.device(), std::move(block));
  return address;
}

extern "C" [[gnu::visibility("default")]] void stoker_torch_free(void* address,
                                                                 std::size_t /*bytes*/,
                                                                 int /*number*/, void* /*stream*/) {
  const std::lock_guard lock(allocations().mutex);
  allocations().blocks.erase(address);
}

extern "C" [[gnu::visibility("default")]] void stoker_torch_record_stream(void* address,
                                                                          void* stream) {
  const std::lock_guard lock(allocations().mutex);
  const auto found = allocations().blocks.find(address);
  if (found == allocations().blocks.end()) return;
  const auto& [device, block] = found->second;
  block.used_on(allocations().queue_for(device, stream));
}

}  // namespace stoker::python
