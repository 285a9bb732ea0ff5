#include "backend/cuda/virtual_memory.hpp"

#include <vector>

namespace stoker::backend::cuda {
namespace {

/// What each piece is made as, and who may use it.
struct PieceSettings {
  CUmemAllocationProp properties{};
  CUmemAccessDesc own_access{};
  std::vector<CUmemAccessDesc> peers_access;
};

CUmemAccessDesc access_for(CUdevice device) {
  CUmemAccessDesc access{};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = device;
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  return access;
}

class CudaRange : public AddressRange {
 public:
  CudaRange(const DeviceContext& owner, const PieceSettings& settings, void* start,
            std::size_t bytes)
      : owner_(owner), settings_(settings), bytes_(bytes) {
    base = start;
  }
  CudaRange(const CudaRange&) = delete;
  CudaRange& operator=(const CudaRange&) = delete;
  ~CudaRange() override {
    const Setup setup(owner_);
    cuMemAddressFree(at(0), bytes_);
  }

  bool map(std::size_t offset, std::size_t bytes) override {
    const Setup setup(owner_);
    CUmemGenericAllocationHandle piece = 0;
    CUresult result = cuMemCreate(&piece, bytes, &settings_.properties, 0);
    if (result == CUDA_SUCCESS) {
      result = cuMemMap(at(offset), bytes, 0, piece, 0);
      // The memory now lasts for as long as it is mapped.
      cuMemRelease(piece);
    }
    if (result == CUDA_SUCCESS) {
      result = cuMemSetAccess(at(offset), bytes, &settings_.own_access, 1);
      if (result != CUDA_SUCCESS) cuMemUnmap(at(offset), bytes);
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return false;
    check(result, "mapping memory", owner_.name);
    // Another library that enables peer access does not thereby get it to mapped memory. A peer
    // that refuses, as one with too many peers does, could not have enabled it either.
    for (const CUmemAccessDesc& peer : settings_.peers_access)
      cuMemSetAccess(at(offset), bytes, &peer, 1);
    return true;
  }

  void unmap(std::size_t offset, std::size_t bytes) noexcept override {
    const Setup setup(owner_);
    cuMemUnmap(at(offset), bytes);
  }

 private:
  [[nodiscard]] CUdeviceptr at(std::size_t offset) const {
    return reinterpret_cast<CUdeviceptr>(base) + offset;
  }

  const DeviceContext& owner_;
  const PieceSettings& settings_;
  const std::size_t bytes_;
};

class CudaVirtualMemory : public VirtualMemory {
 public:
  CudaVirtualMemory(const DeviceContext& owner, PieceSettings settings)
      : owner_(owner), settings_(std::move(settings)) {}

  std::unique_ptr<AddressRange> reserve(std::size_t bytes) override {
    const Setup setup(owner_);
    void* start = nullptr;
    if (cuMemAddressReserve(reinterpret_cast<CUdeviceptr*>(&start), bytes, kPageBytes, 0, 0) !=
        CUDA_SUCCESS)
      return nullptr;
    return std::make_unique<CudaRange>(owner_, settings_, start, bytes);
  }

 private:
  const DeviceContext& owner_;
  const PieceSettings settings_;
};

}  // namespace

std::unique_ptr<VirtualMemory> make_virtual_memory(const DeviceContext& owner, CUdevice device) {
  const auto has = [&](CUdevice_attribute attribute) {
    int value = 0;
    return cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS && value != 0;
  };
  if (!has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) return nullptr;
  PieceSettings settings;
  settings.own_access = access_for(device);
  CUmemAllocationProp& properties = settings.properties;
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = settings.own_access.location;
  // A network card may read ordinary allocations, and mapped memory only if this is set.
  properties.allocFlags.gpuDirectRDMACapable =
      has(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) ? 1 : 0;
  std::size_t page = 0;
  cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  if (page == 0 || kPageBytes % page != 0) return nullptr;

  int devices = 0;
  check(cuDeviceGetCount(&devices), "cuDeviceGetCount", owner.name);
  for (CUdevice peer = 0; peer < devices; ++peer) {
    int can_access = 0;
    if (peer != device) cuDeviceCanAccessPeer(&can_access, peer, device);
    if (can_access != 0) settings.peers_access.push_back(access_for(peer));
  }
  return std::make_unique<CudaVirtualMemory>(owner, std::move(settings));
}

}  // namespace stoker::backend::cuda
