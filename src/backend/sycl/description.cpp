#include "backend/sycl/description.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "backend/opencl/description.hpp"
#include "backend/sycl/cuda_interop.hpp"

#include <sycl/backend/opencl.hpp>

namespace stoker::backend::dpcpp {
namespace {

/// A device that SYCL drives through something other than OpenCL, such as Level Zero.
Description describe_from_sycl(const sycl::device& device) {
  namespace key = sycl::info::device;
  Description description;
  DeviceInfo& info = description.info;
  info.name = device.get_info<key::name>();
  info.vendor = device.get_info<key::vendor>();
  info.driver = fmt::format("{} {}", device.get_platform().get_info<sycl::info::platform::name>(),
                            device.get_info<key::driver_version>());
  info.kind = device.is_gpu() ? DeviceKind::gpu : DeviceKind::accelerator;
  if (device.is_cpu()) info.kind = DeviceKind::cpu;
  info.integrated = device.is_cpu() || device.get_info<key::host_unified_memory>();
  info.has_double = device.has(sycl::aspect::fp64);
  info.memory_bytes = device.get_info<key::global_mem_size>();
  info.max_allocation_bytes = device.get_info<key::max_mem_alloc_size>();
  info.cache_bytes = device.get_info<key::global_mem_cache_size>();
  info.local_memory_bytes = device.get_info<key::local_mem_size>();
  info.compute_units = device.get_info<key::max_compute_units>();
  info.max_group_size = device.get_info<key::max_work_group_size>();
  const auto shape = device.get_info<key::max_work_item_sizes<3>>();
  info.max_group_shape = {shape[2], shape[1], shape[0]};
  info.uuid = uuid_of(device);
  if (device.has(sycl::aspect::ext_intel_pci_address))
    info.pci_address = device.get_info<sycl::ext::intel::info::device::pci_address>();
  language::Features& features = description.target.features;
  features.extensions = device.get_info<key::extensions>();
  // Every Intel GPU offers this width, and a kernel can require it.
  constexpr std::size_t kIntelWidth = 16;
  if (features.has("cl_intel_subgroups") && features.has("cl_intel_required_subgroup_size") &&
      std::ranges::count(device.get_info<key::sub_group_sizes>(), kIntelWidth) != 0) {
    description.target.instructions.vendor = language::Vendor::intel;
    info.sub_group_size = kIntelWidth;
  }
  description.take_features_from_info();
  const auto rounding = device.get_info<key::single_fp_config>();
  features.has_exact_division =
      std::count(rounding.begin(), rounding.end(),
                 sycl::info::fp_config::correctly_rounded_divide_sqrt) != 0;
  return description;
}

}  // namespace

std::string uuid_of(const sycl::device& device) {
  if (!device.has(sycl::aspect::ext_intel_device_info_uuid)) return {};
  const auto bytes = device.get_info<sycl::ext::intel::info::device::uuid>();
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

Description describe(const sycl::device& device) {
  Description description;
  if (runs_on_opencl(device)) {
    description = opencl::describe(sycl::get_native<sycl::backend::opencl>(device));
  } else if (const Description* through_cuda = cuda_description(device)) {
    description = *through_cuda;
  } else {
    description = describe_from_sycl(device);
  }
  description.info.backend = Backend::sycl;
  description.target.features.has_pointers = true;
  description.buffer_alignment = 1;
  return description;
}

}  // namespace stoker::backend::dpcpp
