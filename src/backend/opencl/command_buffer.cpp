// The extension is provisional, and its headers differ. So the few calls that have kept their form
// in every version are declared here. Those for copies and fills have not, and are left out.

#include "backend/opencl/command_buffer.hpp"

#include <array>
#include <cstdlib>

#include "backend/opencl/kernel.hpp"

namespace stoker::backend::opencl {
namespace {

constexpr cl_device_info kCapabilities = 0x12A9;
constexpr cl_device_info kRequiredQueueProperties = 0x12AA;
constexpr cl_bitfield kCanBeUsedSimultaneously = 1U << 2U;
constexpr cl_ulong kFlags = 0x1293;
constexpr cl_ulong kSimultaneousUse = 1;

struct Functions {
  void* (*create)(cl_uint queue_count, const cl_command_queue* queues, const cl_ulong* properties,
                  cl_int* status);
  cl_int (*add_launch)(void* buffer, cl_command_queue queue, const cl_ulong* properties,
                       cl_kernel kernel, cl_uint dimensions, const std::size_t* offset,
                       const std::size_t* items, const std::size_t* group, cl_uint awaited_count,
                       const cl_uint* awaited, cl_uint* sync_point, void** mutable_command);
  cl_int (*finalize)(void* buffer);
  cl_int (*enqueue)(cl_uint queue_count, cl_command_queue* queues, void* buffer,
                    cl_uint awaited_count, const cl_event* awaited, cl_event* event);
  cl_int (*release)(void* buffer);
};

class CommandBuffer : public Graph {
 public:
  CommandBuffer(const DeviceContext& owner, const Functions& api, cl_command_queue queue)
      : owner_(owner), api_(api), queue_(queue) {
    constexpr std::array<cl_ulong, 3> kProperties{kFlags, kSimultaneousUse, 0};
    cl_int status = CL_SUCCESS;
    buffer_ = api_.create(1, &queue, kProperties.data(), &status);
    check(status, "clCreateCommandBufferKHR", owner_.name);
  }
  CommandBuffer(const CommandBuffer&) = delete;
  CommandBuffer& operator=(const CommandBuffer&) = delete;
  ~CommandBuffer() override { api_.release(buffer_); }

  /// Not every version makes the commands of an in-order queue's buffer follow one another.
  void add_launch(Kernel& kernel, const Launch& launch) override {
    const KernelCall call(owner_, kernel, launch);
    cl_uint added = 0;
    check(api_.add_launch(buffer_, nullptr, nullptr, call.handle(), call.dimensions, nullptr,
                          call.items.data(), launch.group.data(), last_ ? 1 : 0,
                          last_ ? &*last_ : nullptr, &added, nullptr),
          "clCommandNDRangeKernelKHR", owner_.name);
    last_ = added;
  }

  void finalize() override {
    check(api_.finalize(buffer_), "clFinalizeCommandBufferKHR", owner_.name);
  }

  void replay() override {
    check(api_.enqueue(1, &queue_, buffer_, 0, nullptr, nullptr), "clEnqueueCommandBufferKHR",
          owner_.name);
  }

 private:
  const DeviceContext& owner_;
  const Functions api_;
  cl_command_queue queue_;
  void* buffer_ = nullptr;
  std::optional<cl_uint> last_;
};

class CommandBuffers : public Graphs {
 public:
  CommandBuffers(const DeviceContext& owner, const Functions& api, cl_command_queue queue)
      : owner_(owner), api_(api), queue_(queue) {}

  std::unique_ptr<Graph> create_graph() override {
    return std::make_unique<CommandBuffer>(owner_, api_, queue_);
  }

 private:
  const DeviceContext& owner_;
  const Functions api_;
  cl_command_queue queue_;
};

}  // namespace

std::unique_ptr<Graphs> make_command_buffers(const DeviceContext& owner, cl_command_queue queue) {
  const auto ask = [&](cl_device_info what) {
    return query<cl_bitfield>(clGetDeviceInfo, owner.device, what);
  };
  const auto properties = query<cl_bitfield>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  if ((ask(kCapabilities) & kCanBeUsedSimultaneously) == 0 ||
      (ask(kRequiredQueueProperties) & ~properties) != 0)
    return nullptr;

  auto* platform = query<cl_platform_id>(clGetDeviceInfo, owner.device, CL_DEVICE_PLATFORM);
  // Before version 5, PoCL runs each launch with the arguments that its kernel was last given.
  if (query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_NAME) ==
          "Portable Computing Language" &&
      std::strtol(query<std::string>(clGetDeviceInfo, owner.device, CL_DRIVER_VERSION).c_str(),
                  nullptr, 10) < 5)
    return nullptr;

  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function =
        reinterpret_cast<Function*>(clGetExtensionFunctionAddressForPlatform(platform, name));
    return function != nullptr;
  };
  Functions api{};
  const bool has_all = find(api.create, "clCreateCommandBufferKHR") &&
                       find(api.add_launch, "clCommandNDRangeKernelKHR") &&
                       find(api.finalize, "clFinalizeCommandBufferKHR") &&
                       find(api.enqueue, "clEnqueueCommandBufferKHR") &&
                       find(api.release, "clReleaseCommandBufferKHR");
  return has_all ? std::make_unique<CommandBuffers>(owner, api, queue) : nullptr;
}

}  // namespace stoker::backend::opencl
