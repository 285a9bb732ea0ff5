// The functions through which a loader takes a layer, as cl_loader_layers specifies them.

#include <dlfcn.h>

#include <atomic>

#include "base/text.hpp"
#include "layer/dispatch.hpp"
#include "profile_records.hpp"

using namespace stoker;
using namespace stoker::layer;

extern "C" __attribute__((visibility("default"))) cl_int clGetLayerInfo(
    cl_layer_info param_name, std::size_t param_value_size, void* param_value,
    std::size_t* param_value_size_ret) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  return reply(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
}

extern "C" __attribute__((visibility("default"))) cl_int clInitLayer(
    cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
    const cl_icd_dispatch** layer_dispatch_ret) {
  if (target_dispatch == nullptr || num_entries_ret == nullptr || layer_dispatch_ret == nullptr)
    return CL_INVALID_VALUE;
  static Dispatch table;
  constexpr cl_uint kEntries = sizeof table / sizeof(void*);
  if (num_entries < kEntries) return CL_INVALID_VALUE;

  // A process can hold two loaders, as when a Python wheel brings its own. Both end in the same
  // drivers, and objects pass between them, so the second shares the stack of the first.
  static std::atomic_flag is_installed;
  if (!is_installed.test_and_set()) {
    table = *target_dispatch;
    // The stack calls into this loader for good, even if the program unloads it and loads it again.
    if (Dl_info loader{}; ::dladdr(reinterpret_cast<void*>(table.clGetPlatformInfo), &loader) != 0)
      ::dlopen(loader.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (!setting(records::kAccelerateVariable).empty()) {
      install_buffer_pool(table);
      install_build_cache(table);
    }
    if (!setting(records::kRecordVariable).empty()) {
      install_queue_recording(table);
      install_command_recording(table);
      install_memory_recording(table);
      install_call_recording(table);
    }
  } else if (target_dispatch->clGetPlatformInfo == table.clGetPlatformInfo &&
             target_dispatch->clCreateBuffer == table.clCreateBuffer) {
    // The layer is named twice, and would call itself.
    return CL_INVALID_VALUE;
  }

  // A loader fills the null entries itself. That leaves it its own list of platforms.
  auto* const own = new Dispatch(table);
  own->clGetPlatformIDs = nullptr;
  *num_entries_ret = kEntries;
  *layer_dispatch_ret = own;
  return CL_SUCCESS;
}

// Loaders that can unload their layers, such as ocl-icd 2.3.5, take only those with these two
// functions. The headers of Debian 12 do not declare them yet.

extern "C" __attribute__((visibility("default"))) cl_int clInitLayerWithProperties(
    cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
    const cl_icd_dispatch** layer_dispatch_ret, const cl_properties* /*properties*/) {
  return clInitLayer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

/// The loader has been made to stay until exit, by when the last times have been written.
extern "C" __attribute__((visibility("default"))) cl_int clDeinitLayer() { return CL_SUCCESS; }
