#include <fmt/format.h>

#include <array>
#include <map>
#include <utility>

#include "backend/cuda/libraries.hpp"
#include "backend/cuda/module.hpp"
#include "backend/cuda/queue.hpp"
#include "backend/cuda/virtual_memory.hpp"
#include "base/fallback.hpp"
#include "language/nvidia_target.hpp"

namespace stoker::backend::cuda {
namespace {

Description describe(CUdevice device, nvrtc::Release driver) {
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute", "CUDA");
    return static_cast<std::size_t>(value);
  };
  std::array<char, 256> name{};
  check(cuDeviceGetName(name.data(), name.size(), device), "cuDeviceGetName", "CUDA");
  CUuuid uuid{};
  check(cuDeviceGetUuid_v2(&uuid, device), "cuDeviceGetUuid", "CUDA");
  const auto architecture =
      static_cast<int>(10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));

  Description description;
  description.target = language::nvidia_target(architecture);
  DeviceInfo& info = description.info;
  info.name = name.data();
  info.vendor = "NVIDIA Corporation";
  info.driver = "CUDA " + driver.text();
  for (const char byte : uuid.bytes)
    info.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  info.pci_address = fmt::format(
      "{:04x}:{:02x}:{:02x}.0", attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
      attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID), attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  info.backend = Backend::cuda;
  info.kind = DeviceKind::gpu;
  info.integrated = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
  info.has_double = true;
  info.has_tensor_cores = architecture >= 80;
  check(cuDeviceTotalMem(&info.memory_bytes, device), "cuDeviceTotalMem", info.name);
  info.max_allocation_bytes = info.memory_bytes;
  info.cache_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  info.local_memory_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  info.compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.max_group_size = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  info.max_group_shape = {attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                          attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                          attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  info.sub_group_size = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  description.has_cuda_streams = true;
  description.take_features_from_info();
  return description;
}

class CudaContext : public Context, public DefaultQueue {
 public:
  CudaContext(CUdevice device, const Description& description, nvrtc::Plan plan, bool is_first)
      : owner{nullptr, description.info.name, description.target.instructions.ptx(),
              static_cast<int>(description.info.local_memory_bytes), is_first},
        plan_(std::move(plan)) {
    check(cuDevicePrimaryCtxRetain(&owner.context, device), "cuDevicePrimaryCtxRetain", owner.name);
    virtual_memory_ = make_virtual_memory(owner, device);
  }

  std::optional<Slab> allocate(MemoryKind kind, std::size_t bytes) override {
    const Setup setup(owner);
    Slab slab{.kind = kind};
    const CUresult result = kind == MemoryKind::device
                                ? cuMemAlloc(reinterpret_cast<CUdeviceptr*>(&slab.base), bytes)
                                : cuMemHostAlloc(&slab.base, bytes, CU_MEMHOSTALLOC_PORTABLE);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return std::nullopt;
    check(result, "an allocation", owner.name);
    return slab;
  }

  void release(const Slab& slab) noexcept override {
    const Setup setup(owner);
    if (slab.kind == MemoryKind::device) {
      cuMemFree(reinterpret_cast<CUdeviceptr>(slab.base));
    } else {
      cuMemFreeHost(slab.base);
    }
  }

  std::optional<std::size_t> free_bytes() override {
    const Setup setup(owner);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cuMemGetInfo(&free, &total), "cuMemGetInfo", owner.name);
    return free;
  }

  DefaultQueue* default_queue() override { return this; }
  VirtualMemory* virtual_memory() override { return virtual_memory_.get(); }
  MatrixProducts* matrix_products() override { return libraries_.matrix_products(); }
  Transforms* transforms() override { return libraries_.transforms(); }

  void finish_every_queue() override {
    const Setup setup(owner);
    check(cuCtxSynchronize(), "cuCtxSynchronize", owner.name);
  }

  std::unique_ptr<Queue> create_queue(bool /*timed*/) override {
    const Setup setup(owner);
    CUstream stream = nullptr;
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate", owner.name);
    return make_queue(owner, stream, true);
  }

  std::unique_ptr<Queue> wrap() override { return make_queue(owner, CU_STREAM_LEGACY, false); }

  std::shared_ptr<Module> compile(const Compilation& compilation) override {
    return load_module(owner, nvrtc::compile(compilation, plan_));
  }
  std::shared_ptr<Module> load(std::string_view binary) override {
    return load_module(owner, {std::string(binary)});
  }

  DeviceContext owner;

 private:
  const nvrtc::Plan plan_;
  std::unique_ptr<VirtualMemory> virtual_memory_;
  Libraries libraries_{owner};
};

class CudaDriver : public Driver {
 public:
  CudaDriver() {
    check(cuInit(0), "cuInit", "CUDA");
    nvrtc::Release driver;
    check(cuDriverGetVersion(&driver.number), "cuDriverGetVersion", "CUDA");
    int count = 0;
    check(cuDeviceGetCount(&count), "cuDeviceGetCount", "CUDA");
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      check(cuDeviceGet(&handles_.emplace_back(), ordinal), "cuDeviceGet", "CUDA");
      Description& description = devices.emplace_back(describe(handles_.back(), driver));
      const int architecture = description.target.instructions.ptx();
      if (!plans_.contains(architecture)) {
        plans_[architecture] =
            nvrtc::plan_for(architecture, driver, nvrtc::find_installed(architecture));
      }
      const nvrtc::Plan& plan = plans_[architecture];
      description.compiler = plan.identity();
      if (!plan.nvrtc) description.why_no_compiler = plan.message;
    }
  }

  CudaContext& open(std::size_t device) override {
    const nvrtc::Plan& plan = plans_.at(devices[device].target.instructions.ptx());
    if (plan.nvrtc && !plan.message.empty()) report_fallback("nvrtc", plan.message);
    return contexts_.try_emplace(device, handles_[device], devices[device], plan, device == 0)
        .first->second;
  }

  Adopted adopt(void* native_queue) override {
    auto* stream = static_cast<CUstream>(native_queue);
    if (stream == CU_STREAM_PER_THREAD) {
      throw InvalidArgument(
          "cannot wrap the per-thread default stream, which is another stream in each thread; "
          "create one");
    }
    CUcontext context = nullptr;
    const bool is_default = stream == nullptr || stream == CU_STREAM_LEGACY;
    check(is_default ? cuCtxGetCurrent(&context) : cuStreamGetCtx(stream, &context),
          "cuStreamGetCtx", "CUDA");
    // As in the CUDA runtime, a thread that has chosen no device uses the first.
    CUdevice device = handles_[0];
    if (context != nullptr) {
      const Current current({context, {}, 0, 0, false});
      check(cuCtxGetDevice(&device), "cuCtxGetDevice", "CUDA");
    }
    const auto index = static_cast<std::size_t>(
        std::find(handles_.begin(), handles_.end(), device) - handles_.begin());
    CudaContext& primary = open(index);
    if (context != nullptr && context != primary.owner.context) {
      throw InvalidArgument(
          "cannot wrap a stream of a context from cuCtxCreate; use cuDevicePrimaryCtxRetain, as "
          "the CUDA runtime does");
    }
    return {index, &primary, true, make_queue(primary.owner, stream, false)};
  }

 private:
  std::vector<CUdevice> handles_;
  std::map<int, nvrtc::Plan> plans_;  ///< by the GPU's architecture
  std::map<std::size_t, CudaContext> contexts_;
};

}  // namespace
}  // namespace stoker::backend::cuda

extern "C" STOKER_API stoker::backend::Driver* stoker_driver() {
  return new stoker::backend::cuda::CudaDriver;
}
