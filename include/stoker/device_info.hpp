#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace stoker {

/// The driver interfaces through which Stoker can use a device.
enum class Backend { cuda, opencl, sycl };
/// An accelerator is a device that its driver calls neither a CPU nor a GPU.
enum class DeviceKind { cpu, gpu, accelerator };

/// The word that stands for it in a device's name.
constexpr std::string_view to_string(Backend backend) {
  if (backend == Backend::cuda) return "cuda";
  return backend == Backend::opencl ? "opencl" : "sycl";
}

constexpr std::string_view to_string(DeviceKind kind) {
  if (kind == DeviceKind::cpu) return "cpu";
  return kind == DeviceKind::gpu ? "gpu" : "accelerator";
}

/// What one back end's driver reports about a device.
struct DeviceInfo {
  std::string name;
  std::string vendor;
  std::string driver;
  std::string uuid;         ///< 32 hexadecimal digits, or empty
  std::string pci_address;  ///< as in 0000:3b:00.0, or empty
  Backend backend = Backend::opencl;
  DeviceKind kind = DeviceKind::cpu;
  bool integrated = false;  ///< shares the host's memory
  bool has_double = false;
  bool has_tensor_cores = false;  ///< tile products run on matrix units
  std::size_t memory_bytes = 0;
  std::size_t max_allocation_bytes = 0;
  std::size_t cache_bytes = 0;
  std::size_t local_memory_bytes = 0;  ///< the most that one group may use
  std::size_t compute_units = 0;
  std::size_t max_group_size = 0;
  std::array<std::size_t, 3> max_group_shape{};
  std::size_t sub_group_size = 1;  ///< STOKER_SUB_GROUP_SIZE in kernels
};

}  // namespace stoker
