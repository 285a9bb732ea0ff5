#include "backend/opencl/kernel.hpp"

#include <utility>

namespace stoker::backend::opencl {

KernelCall::KernelCall(const DeviceContext& owner, Kernel& kernel, const Launch& launch)
    : dimensions(static_cast<cl_uint>(launch.dimensions)),
      owner_(owner),
      kernel_(static_cast<ClKernel&>(kernel)),
      lock_(kernel_.mutex) {
  const std::size_t releases = owner_.releases;
  if (std::exchange(kernel_.releases, releases) != releases) kernel_.last_values.clear();
  kernel_.last_values.resize(launch.values.size());
  for (cl_uint index = 0; index < launch.values.size(); ++index)
    check(set_argument(index, launch.values[index]), "clSetKernelArg", owner_.name);
  for (std::size_t d = 0; d < items.size(); ++d) items[d] = launch.groups[d] * launch.group[d];
}

cl_int KernelCall::set_argument(cl_uint index, const Value& value) {
  cl_kernel kernel = kernel_.handle.get();
  if (value.form == Value::Form::local) return clSetKernelArg(kernel, index, value.bytes, nullptr);
  // A handle that is not a slab's may have been released, and another may have taken its address.
  // Eight bytes may be an image's handle.
  const bool is_bytes = value.form == Value::Form::bytes;
  const bool is_stable = is_bytes ? value.bytes != sizeof(cl_mem)
                                  : value.is_pooled && value.form == Value::Form::memory;
  std::string& last = kernel_.last_values[index];
  const auto set_if_changed = [&](const void* data, std::size_t size) {
    const std::string_view bytes(static_cast<const char*>(data), size);
    if (is_stable && bytes == last) return CL_SUCCESS;
    const cl_int status = clSetKernelArg(kernel, index, size, data);
    last = is_stable && status == CL_SUCCESS ? bytes : "";
    return status;
  };
  if (is_bytes) return set_if_changed(value.place.base, value.bytes);
  auto* memory = static_cast<cl_mem>(value.place.base);
  const bool is_whole =
      value.form == Value::Form::memory ||
      (value.place.offset == 0 &&
       query<cl_mem>(clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT) != nullptr);
  if (!is_whole) {
    const cl_buffer_region region{value.place.offset, value.bytes};
    cl_int status = CL_SUCCESS;
    memory = clCreateSubBuffer(memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    check(status, "clCreateSubBuffer", owner_.name);
    sub_buffers_.emplace_back(memory);
  }
  return set_if_changed(&memory, sizeof(cl_mem));
}

}  // namespace stoker::backend::opencl
