#include "backend/opencl/windows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <functional>

namespace stoker::backend::opencl {
namespace {

std::size_t base_alignment(cl_device_id device) {
  const std::size_t bits = query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  return std::max<std::size_t>(bits / 8, 128);
}

template <class Function>
Function usm_function(const DeviceContext& owner, const char* name) {
  auto* platform = query<cl_platform_id>(clGetDeviceInfo, owner.device, CL_DEVICE_PLATFORM);
  void* function = clGetExtensionFunctionAddressForPlatform(platform, name);
  if (function == nullptr) fail(CL_INVALID_OPERATION, name, owner.name);
  return reinterpret_cast<Function>(function);
}

}  // namespace

Windows::Windows(const DeviceContext& owner, bool is_usm)
    : owner_(owner), is_usm_(is_usm), alignment_(base_alignment(owner.device)) {}

std::size_t Windows::misalignment(Place place) const {
  return (is_usm_ ? reinterpret_cast<std::uintptr_t>(place.address()) : place.offset) % alignment_;
}

/// A new cl_mem that starts `lead` bytes before the place.
Window Windows::cut(Place place, std::size_t bytes, std::size_t lead) const {
  cl_int status = CL_SUCCESS;
  Window window{.memory = nullptr, .offset = lead};
  if (is_usm_) {
    window.memory.reset(clCreateBuffer(owner_.context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
                                       lead + bytes, place.address() - lead, &status));
  } else {
    const cl_buffer_region region{place.offset - lead, lead + bytes};
    window.memory.reset(clCreateSubBuffer(static_cast<cl_mem>(place.base), 0,
                                          CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
  }
  check(status, is_usm_ ? "making a cl_mem of USM" : "clCreateSubBuffer", owner_.name);
  return window;
}

Window Windows::open(Place place, std::size_t bytes) const {
  if (is_usm_ || place.offset > Window::kMaxOffset) return cut(place, bytes, misalignment(place));
  auto* slab = static_cast<cl_mem>(place.base);
  check(clRetainMemObject(slab), "clRetainMemObject", owner_.name);
  return {Owned<cl_mem, clReleaseMemObject>(slab), place.offset};
}

Window Windows::open_aligned(Place place, std::size_t bytes) const {
  const std::size_t skipped = (alignment_ - misalignment(place)) % alignment_;
  return cut({place.base, place.offset + skipped}, bytes - skipped, 0);
}

void Windows::require_shared_memory() const {
  if (!is_usm_) return;
  const auto allocate = usm_function<clDeviceMemAllocINTEL_fn>(owner_, "clDeviceMemAllocINTEL");
  const auto release = usm_function<clMemBlockingFreeINTEL_fn>(owner_, "clMemBlockingFreeINTEL");
  const auto copy = usm_function<clEnqueueMemcpyINTEL_fn>(owner_, "clEnqueueMemcpyINTEL");
  const auto require = [&](cl_int status) { check(status, "a trial of USM", owner_.name); };

  cl_int status = CL_SUCCESS;
  const Owned<cl_command_queue, clReleaseCommandQueue> queue(
      clCreateCommandQueue(owner_.context, owner_.device, 0, &status));
  require(status);
  const std::unique_ptr<void, std::function<void(void*)>> usm(
      allocate(owner_.context, owner_.device, nullptr, 4 * alignment_, 0, &status),
      [&](void* memory) { release(owner_.context, memory); });
  require(status);

  // The place is as awkward as an operand's can be: inside its allocation, and of an odd size.
  const Place place{usm.get(), alignment_ + sizeof(cl_uint)};
  const cl_uint written = 0x57D0CE12;
  cl_uint read = 0;
  require(copy(queue.get(), CL_TRUE, place.address(), &read, sizeof read, 0, nullptr, nullptr));
  const Window window = open(place, sizeof written);
  require(clEnqueueFillBuffer(queue.get(), window.memory.get(), &written, sizeof written,
                              window.offset, sizeof written, 0, nullptr, nullptr));
  require(copy(queue.get(), CL_TRUE, &read, place.address(), sizeof read, 0, nullptr, nullptr));
  if (read == written) return;
  throw Error(fmt::format(
      "the driver of {} cannot show SYCL's memory to an OpenCL library; select it as an opencl: "
      "device",
      owner_.name));
}

}  // namespace stoker::backend::opencl
