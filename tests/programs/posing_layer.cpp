// An OpenCL layer, named in OPENCL_LAYERS, that changes what a driver says of its devices. Intel's
// CPU driver runs real sub-groups of 8 to 64 items, so with this it stands in for others' GPUs.
// Each variable that is set replaces one answer:
//
//   POSE_TYPE, which is gpu or accelerator
//   POSE_NAME, POSE_PLATFORM, POSE_VERSION and POSE_EXTENSIONS
//   POSE_WIDTHS, as in "32 64"
//   POSE_GROUP, POSE_LOCAL_BYTES and POSE_ALLOCATION_BYTES
//
// With POSE_ONLY, only the platform whose name starts so poses.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace {

cl_icd_dispatch driver;
cl_icd_dispatch layer;

/// Where a clGet...Info call wants its answer.
struct Reply {
  std::size_t room;
  void* to;
  std::size_t* size;

  [[nodiscard]] cl_int bytes(const void* from, std::size_t count) const {
    if (size != nullptr) *size = count;
    if (to == nullptr) return CL_SUCCESS;
    if (room < count) return CL_INVALID_VALUE;
    std::memcpy(to, from, count);
    return CL_SUCCESS;
  }
  [[nodiscard]] cl_int text(const char* value) const {
    return bytes(value, std::strlen(value) + 1);
  }
  /// Every number that is replaced has 64 bits.
  [[nodiscard]] cl_int numbers(const std::vector<cl_ulong>& values) const {
    return bytes(values.data(), values.size() * sizeof(cl_ulong));
  }
};

const char* pose(cl_platform_id platform, const char* variable) {
  std::array<char, 256> name{};
  driver.clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr);
  const char* only = std::getenv("POSE_ONLY");
  const bool poses = only == nullptr || std::string_view(name.data()).starts_with(only);
  return poses && variable != nullptr ? std::getenv(variable) : nullptr;
}

const char* pose(cl_device_id device, const char* variable) {
  cl_platform_id platform = nullptr;
  driver.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr);
  return pose(platform, variable);
}

std::vector<cl_ulong> numbers_in(const char* text) {
  std::istringstream words(text);
  return {std::istream_iterator<cl_ulong>(words), {}};
}

const char* variable_for(cl_device_info key) {
  switch (key) {
    case CL_DEVICE_TYPE:
      return "POSE_TYPE";
    case CL_DEVICE_NAME:
      return "POSE_NAME";
    case CL_DRIVER_VERSION:
      return "POSE_VERSION";
    case CL_DEVICE_EXTENSIONS:
      return "POSE_EXTENSIONS";
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
      return "POSE_WIDTHS";
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return "POSE_GROUP";
    case CL_DEVICE_LOCAL_MEM_SIZE:
      return "POSE_LOCAL_BYTES";
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
      return "POSE_ALLOCATION_BYTES";
    default:
      return nullptr;
  }
}

cl_int device_info(cl_device_id device, cl_device_info key, std::size_t room, void* to,
                   std::size_t* size) {
  const char* value = pose(device, variable_for(key));
  if (value == nullptr) return driver.clGetDeviceInfo(device, key, room, to, size);
  const Reply reply{room, to, size};
  if (key == CL_DEVICE_TYPE) {
    const bool is_gpu = std::string_view(value) == "gpu";
    return reply.numbers({is_gpu ? cl_ulong{CL_DEVICE_TYPE_GPU} : CL_DEVICE_TYPE_ACCELERATOR});
  }
  const bool is_text =
      key == CL_DEVICE_NAME || key == CL_DRIVER_VERSION || key == CL_DEVICE_EXTENSIONS;
  return is_text ? reply.text(value) : reply.numbers(numbers_in(value));
}

cl_int platform_info(cl_platform_id platform, cl_platform_info key, std::size_t room, void* to,
                     std::size_t* size) {
  const char* name = key == CL_PLATFORM_NAME ? pose(platform, "POSE_PLATFORM") : nullptr;
  return name == nullptr ? driver.clGetPlatformInfo(platform, key, room, to, size)
                         : Reply{room, to, size}.text(name);
}

cl_int group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info key,
                  std::size_t room, void* to, std::size_t* size) {
  const char* most = key == CL_KERNEL_WORK_GROUP_SIZE ? pose(device, "POSE_GROUP") : nullptr;
  return most == nullptr ? driver.clGetKernelWorkGroupInfo(kernel, device, key, room, to, size)
                         : Reply{room, to, size}.numbers(numbers_in(most));
}

/// A CPU's optimiser takes most of a minute over a GPU's tile products.
cl_int build_quickly(cl_program program, cl_uint count, const cl_device_id* devices,
                     const char* options, void (*notify)(cl_program, void*), void* data) {
  const std::string all = std::string(options == nullptr ? "" : options) + " -cl-opt-disable";
  return driver.clBuildProgram(program, count, devices, all.c_str(), notify, data);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) cl_int clGetLayerInfo(
    cl_layer_info param_name, std::size_t param_value_size, void* param_value,
    std::size_t* param_value_size_ret) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  return Reply{param_value_size, param_value, param_value_size_ret}.bytes(&version, sizeof version);
}

extern "C" __attribute__((visibility("default"))) cl_int clInitLayer(
    cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
    const cl_icd_dispatch** layer_dispatch_ret) {
  const std::size_t bytes = std::min(num_entries * sizeof(void*), sizeof driver);
  std::memcpy(&driver, target_dispatch, bytes);
  // The loader passes on the calls that a layer leaves null.
  layer.clGetDeviceInfo = device_info;
  layer.clGetPlatformInfo = platform_info;
  layer.clGetKernelWorkGroupInfo = group_info;
  if (std::getenv("POSE_UNOPTIMISED") != nullptr) layer.clBuildProgram = build_quickly;
  *num_entries_ret = static_cast<cl_uint>(bytes / sizeof(void*));
  *layer_dispatch_ret = &layer;
  return CL_SUCCESS;
}
