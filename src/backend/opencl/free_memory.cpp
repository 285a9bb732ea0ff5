#include "backend/opencl/free_memory.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/numbers.hpp"

namespace stoker::backend::opencl {
namespace {

/// NVIDIA's management library, which comes with the driver and needs no context on the device. Its
/// header comes only with the CUDA toolkit, so the four calls are declared here. Each returns 0 on
/// success.
class Nvml {
 public:
  Nvml() {
    void* library = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(::dlsym(library, name));
      return function != nullptr;
    };
    int (*start)() = nullptr;
    started_ = library != nullptr && find(start, "nvmlInit_v2") &&
               find(by_uuid_, "nvmlDeviceGetHandleByUUID") &&
               find(by_pci_address_, "nvmlDeviceGetHandleByPciBusId_v2") &&
               find(memory_info_, "nvmlDeviceGetMemoryInfo") && start() == 0;
  }

  [[nodiscard]] std::optional<std::size_t> free_bytes(const DeviceInfo& info) const {
    void* device = started_ ? handle_of(info) : nullptr;
    MemoryInfo memory{};
    if (device == nullptr || memory_info_(device, &memory) != 0) return std::nullopt;
    return memory.free;
  }

 private:
  struct MemoryInfo {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
  };

  /// The UUID comes first, as only it tells the instances of a divided GPU apart.
  [[nodiscard]] void* handle_of(const DeviceInfo& info) const {
    void* device = nullptr;
    if (const std::string_view id = info.uuid; !id.empty()) {
      for (const char* kind : {"GPU", "MIG"}) {
        const std::string name =
            fmt::format("{}-{}-{}-{}-{}-{}", kind, id.substr(0, 8), id.substr(8, 4),
                        id.substr(12, 4), id.substr(16, 4), id.substr(20));
        if (by_uuid_(name.c_str(), &device) == 0) return device;
      }
    }
    return by_pci_address_(info.pci_address.c_str(), &device) == 0 ? device : nullptr;
  }

  int (*by_uuid_)(const char*, void**) = nullptr;
  int (*by_pci_address_)(const char*, void**) = nullptr;
  int (*memory_info_)(void*, MemoryInfo*) = nullptr;
  bool started_ = false;
};

}  // namespace

std::optional<std::size_t> free_memory_of(cl_device_id device, const Description& description) {
  const auto has = [&](std::string_view extension) {
    return description.target.features.has(extension);
  };
  if (has("cl_nv_device_attribute_query")) {
    static const Nvml nvml;
    return nvml.free_bytes(description.info);
  }
  // AMD's answer is in KiB: all the free memory, and then its largest block.
  std::array<std::size_t, 2> kib{};
  if (has("cl_amd_device_attribute_query") &&
      clGetDeviceInfo(device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, sizeof kib, kib.data(), nullptr) ==
          CL_SUCCESS) {
    return kib[0] * kKiB;
  }
  return std::nullopt;
}

}  // namespace stoker::backend::opencl
