#include "peers/bare_driver.hpp"
#include "peers/opencl_program.hpp"

#include <stoker/opencl.hpp>

namespace {

class BareOpenCl : public stoker::bench::BareDriver {
 public:
  explicit BareOpenCl(cl_command_queue model) {
    check(clGetCommandQueueInfo(model, CL_QUEUE_CONTEXT, sizeof(cl_context), &context_, nullptr));
    check(clGetCommandQueueInfo(model, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device_, nullptr));
    queue_ = create(clCreateCommandQueue, context_, device_, 0U);
  }

  void* allocate(std::size_t bytes) override {
    return create(clCreateBuffer, context_, 0U, bytes, nullptr);
  }
  void free(void* memory) override { check(clReleaseMemObject(mem(memory))); }
  void* allocate_pinned(std::size_t bytes) override {
    cl_mem memory =
        create(clCreateBuffer, context_, cl_mem_flags{CL_MEM_ALLOC_HOST_PTR}, bytes, nullptr);
    return create(clEnqueueMapBuffer, queue_, memory, cl_bool{CL_TRUE},
                  cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}, 0U, bytes, 0U, nullptr, nullptr);
  }

  void upload(const void* from, void* to, std::size_t bytes) override {
    check(clEnqueueWriteBuffer(queue_, mem(to), CL_FALSE, 0, bytes, from, 0, nullptr, nullptr));
  }
  void download(void* from, void* to, std::size_t bytes) override {
    check(clEnqueueReadBuffer(queue_, mem(from), CL_FALSE, 0, bytes, to, 0, nullptr, nullptr));
  }
  void copy(void* from, void* to, std::size_t bytes) override {
    check(clEnqueueCopyBuffer(queue_, mem(from), mem(to), 0, 0, bytes, 0, nullptr, nullptr));
  }

  std::vector<void*> build(const std::string& source, const std::string& include_dir,
                           const std::vector<std::string>& names) override {
    const auto kernels = build_kernels(context_, device_, source, include_dir, names);
    return {kernels.begin(), kernels.end()};
  }

  std::string name_of(void* kernel) override { return kernel_name(static_cast<cl_kernel>(kernel)); }

  void launch(void* handle, std::size_t items, std::size_t group, std::span<void* const> buffers,
              float value) override {
    check(clEnqueueNDRangeKernel(queue_, bound(handle, buffers, value), 1, nullptr, &items, &group,
                                 0, nullptr, nullptr));
  }
  void launch_in_default_groups(void* handle, const stoker::Range& range,
                                std::span<void* const> buffers, float value) override {
    check(clEnqueueNDRangeKernel(queue_, bound(handle, buffers, value),
                                 static_cast<cl_uint>(range.dimensions()), nullptr,
                                 range.sizes().data(), nullptr, 0, nullptr, nullptr));
  }

  void finish() override { check(clFinish(queue_)); }

  [[nodiscard]] Location locate(const stoker::View<char>& view) const override {
    const auto [slab, offset] = stoker::opencl_memory(view);
    return {reinterpret_cast<std::uintptr_t>(slab), offset};
  }

 private:
  static cl_kernel bound(void* handle, std::span<void* const> buffers, float value) {
    auto* kernel = static_cast<cl_kernel>(handle);
    cl_uint index = 0;
    for (void* const& buffer : buffers)
      check(clSetKernelArg(kernel, index++, sizeof(cl_mem), &buffer));
    check(clSetKernelArg(kernel, index, sizeof value, &value));
    return kernel;
  }

  static cl_mem mem(void* handle) { return static_cast<cl_mem>(handle); }

  cl_context context_ = nullptr;
  cl_device_id device_ = nullptr;
  cl_command_queue queue_ = nullptr;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareDriver* stoker_peer(
    const stoker::Queue& queue) {
  return new BareOpenCl(stoker::opencl_queue(queue));
}
