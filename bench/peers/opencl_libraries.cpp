#include <stoker/opencl.hpp>

#include <clblast.h>
#define VKFFT_BACKEND 3
#include <vkFFT.h>

#include <list>
#include <stdexcept>
#include <string>

#include "peers/bare_libraries.hpp"

namespace {

using stoker::NumberType;

/// OpenCL, CLBlast and VkFFT all give 0 for success.
template <class Status>
void require(Status status, const char* call) {
  if (status == Status{}) return;
  throw std::runtime_error(call + (" failed with " + std::to_string(static_cast<int>(status))));
}

cl_mem memory_of(const stoker::View<char>& view) { return stoker::opencl_memory(view).slab; }

class BareOpenClLibraries : public stoker::bench::BareLibraries {
 public:
  explicit BareOpenClLibraries(const stoker::Queue& queue)
      : queue_(queue), commands_(stoker::opencl_queue(queue)) {
    product_library = "CLBlast";
    transform_library = "VkFFT";
    require(
        clGetCommandQueueInfo(commands_, CL_QUEUE_CONTEXT, sizeof(cl_context), &context_, nullptr),
        "clGetCommandQueueInfo");
    require(
        clGetCommandQueueInfo(commands_, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device_, nullptr),
        "clGetCommandQueueInfo");
  }

  stoker::View<char> allocate(std::size_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    require(status, "clCreateBuffer");
    return stoker::opencl_view<char>(queue_, memory, bytes);
  }

  Call product(const stoker::Numbers& a, const stoker::Numbers& b, const stoker::Numbers& out,
               const stoker::MatmulShape& shape, bool reduced_precision) override {
    if (reduced_precision || a.type() == NumberType::float16) return {};
    if (a.type() == NumberType::float64) return product_of<double>(a, b, out, shape);
    return product_of<float>(a, b, out, shape);
  }

  Call transform(const stoker::View<char>& x, const stoker::View<char>& out,
                 const stoker::fft::Shape& shape) override {
    Plan& plan = plans_.emplace_back(Plan{memory_of(x), memory_of(out), x.size()});
    VkFFTConfiguration wanted{};
    wanted.device = &device_;
    wanted.context = &context_;
    wanted.FFTdim = shape.size() - 1;
    std::copy(shape.rbegin(), shape.rend() - 1, wanted.size);
    wanted.numberBatches = shape[0];
    wanted.makeForwardPlanOnly = 1;
    wanted.isInputFormatted = 1;
    wanted.inputBuffer = &plan.from;
    wanted.buffer = &plan.to;
    wanted.inputBufferSize = wanted.bufferSize = &plan.bytes;
    // A GPU has fast sines, for which VkFFT drops its tables by default.
    wanted.useLUT = queue_.device().info().kind == stoker::DeviceKind::cpu;
    require(initializeVkFFT(&plan.application, wanted), "initializeVkFFT");
    return [this, &plan] {
      VkFFTLaunchParams launch{};
      launch.commandQueue = &commands_;
      require(VkFFTAppend(&plan.application, -1, &launch), "VkFFTAppend");
    };
  }

 private:
  struct Plan {
    cl_mem from;
    cl_mem to;
    std::uint64_t bytes;
    VkFFTApplication application{};
  };

  template <class T>
  Call product_of(const stoker::Numbers& a, const stoker::Numbers& b, const stoker::Numbers& out,
                  const stoker::MatmulShape& shape) {
    constexpr auto kRows = clblast::Layout::kRowMajor;
    constexpr auto kPlain = clblast::Transpose::kNo;
    const std::size_t m = shape.rows;
    const std::size_t n = shape.columns;
    const std::size_t k = shape.inner;
    std::size_t bytes = 0;
    require(clblast::GemmTempBufferSize<T>(kRows, kPlain, kPlain, m, n, k, 0, k, 0, n, 0, n,
                                           &commands_, bytes),
            "GemmTempBufferSize");
    cl_mem workspace = bytes == 0 ? nullptr : memory_of(allocate(bytes));
    cl_mem left = memory_of(a.bytes());
    cl_mem right = memory_of(b.bytes());
    cl_mem result = memory_of(out.bytes());
    return [=, this] {
      require(shape.batch == 1
                  ? clblast::Gemm<T>(kRows, kPlain, kPlain, m, n, k, 1, left, 0, k, right, 0, n, 0,
                                     result, 0, n, &commands_, nullptr, workspace)
                  : clblast::GemmStridedBatched<T>(kRows, kPlain, kPlain, m, n, k, 1, left, 0, k,
                                                   m * k, right, 0, n, k * n, 0, result, 0, n,
                                                   m * n, shape.batch, &commands_),
              "CLBlast's product");
    };
  }

  const stoker::Queue queue_;
  cl_command_queue commands_;
  cl_context context_ = nullptr;
  cl_device_id device_ = nullptr;
  std::list<Plan> plans_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareLibraries* stoker_peer(
    const stoker::Queue& queue) {
  return new BareOpenClLibraries(queue);
}
