#include <cuda.h>
#include <nvrtc.h>

#include <array>
#include <cstdint>
#include <stoker/cuda.hpp>

#include "peers/bare_driver.hpp"

namespace {

void check(CUresult result) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error("the bare CUDA driver failed with " + std::to_string(result));
}

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw std::runtime_error(nvrtcGetErrorString(result));
}

CUdeviceptr address(void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

class BareCuda : public stoker::bench::BareDriver {
 public:
  explicit BareCuda(CUstream model) {
    CUcontext context = nullptr;
    check(cuStreamGetCtx(model, &context));
    check(cuCtxSetCurrent(context));
    check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
    CUdevice device = 0;
    check(cuCtxGetDevice(&device));
    int major = 0;
    int minor = 0;
    check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    architecture_ = "--gpu-architecture=sm_" + std::to_string(10 * major + minor);
    CUmemoryPool pool = nullptr;
    check(cuDeviceGetDefaultMemPool(&pool, device));
    cuuint64_t keep_everything = UINT64_MAX;
    check(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything));
  }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    check(cuMemAlloc(reinterpret_cast<CUdeviceptr*>(&memory), bytes));
    return memory;
  }
  void free(void* memory) override { check(cuMemFree(address(memory))); }
  [[nodiscard]] const char* pool_name() const override {
    return "cudaMallocAsync (cuMemAllocAsync)";
  }
  void* allocate_async(std::size_t bytes) override {
    void* memory = nullptr;
    check(cuMemAllocAsync(reinterpret_cast<CUdeviceptr*>(&memory), bytes, stream_));
    return memory;
  }
  void free_async(void* memory) override { check(cuMemFreeAsync(address(memory), stream_)); }
  void* allocate_pinned(std::size_t bytes) override {
    void* memory = nullptr;
    check(cuMemAllocHost(&memory, bytes));
    return memory;
  }

  void upload(const void* from, void* to, std::size_t bytes) override {
    check(cuMemcpyHtoDAsync(address(to), from, bytes, stream_));
  }
  void download(void* from, void* to, std::size_t bytes) override {
    check(cuMemcpyDtoHAsync(to, address(from), bytes, stream_));
  }
  void copy(void* from, void* to, std::size_t bytes) override {
    check(cuMemcpyDtoDAsync(address(to), address(from), bytes, stream_));
  }

  std::vector<void*> build(const std::string& source, const std::string& /*include_dir*/,
                           const std::vector<std::string>& names) override {
    nvrtcProgram program = nullptr;
    check(nvrtcCreateProgram(&program, source.c_str(), "bare.cu", 0, nullptr, nullptr));
    const char* option = architecture_.c_str();
    check(nvrtcCompileProgram(program, 1, &option));
    std::size_t size = 0;
    check(nvrtcGetCUBINSize(program, &size));
    std::string cubin(size, '\0');
    check(nvrtcGetCUBIN(program, cubin.data()));
    check(nvrtcDestroyProgram(&program));
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, cubin.data()));
    std::vector<void*> kernels;
    for (const std::string& name : names) {
      CUfunction function = nullptr;
      check(cuModuleGetFunction(&function, module, name.c_str()));
      kernels.push_back(function);
    }
    return kernels;
  }

  void launch(void* kernel, std::size_t items, std::size_t group, std::span<void* const> buffers,
              float value) override {
    std::array<void*, 8> values{};
    for (std::size_t index = 0; index < buffers.size(); ++index)
      values.at(index) = const_cast<void**>(&buffers[index]);
    values.at(buffers.size()) = &value;
    check(cuLaunchKernel(static_cast<CUfunction>(kernel), static_cast<unsigned>(items / group), 1,
                         1, static_cast<unsigned>(group), 1, 1, 0, stream_, values.data(),
                         nullptr));
  }

  void finish() override { check(cuStreamSynchronize(stream_)); }

  std::function<void()> make_graph(const std::function<void()>& work) override {
    check(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    work();
    CUgraph graph = nullptr;
    check(cuStreamEndCapture(stream_, &graph));
    CUgraphExec runnable = nullptr;
    check(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    return [this, runnable] { check(cuGraphLaunch(runnable, stream_)); };
  }

  void* stream() override { return stream_; }

 private:
  CUstream stream_ = nullptr;
  std::string architecture_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareDriver* stoker_peer(
    const stoker::Queue& queue) {
  return new BareCuda(stoker::cuda_stream(queue));
}
