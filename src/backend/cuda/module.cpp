#include "backend/cuda/module.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "backend/cuda/kernel_call.hpp"
#include "nvrtc/symbols.hpp"

namespace stoker::backend::cuda {
namespace {

class CudaModule : public Module {
 public:
  CudaModule(const DeviceContext& owner, nvrtc::Compiled compiled)
      : owner_(owner),
        image_(std::move(compiled.image)),
        declarations_(std::move(compiled.declarations)) {
    const Setup setup(owner_);
    check(cuModuleLoadData(&module_, image_.data()), "cuModuleLoadData", owner_.name);
  }
  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;
  ~CudaModule() override {
    const Setup setup(owner_);
    // Its kernels may still be queued.
    cuCtxSynchronize();
    cuModuleUnload(module_);
  }

  std::unique_ptr<Kernel> kernel(const std::string& symbol, std::size_t parameters) override {
    const Setup setup(owner_);
    auto kernel = std::make_unique<CudaKernel>();
    CUfunction& function = kernel->function;
    check(cuModuleGetFunction(&function, module_, symbol_for(symbol).c_str()),
          "cuModuleGetFunction", owner_.name);
    const auto attribute = [&](CUfunction_attribute which) {
      int value = 0;
      check(cuFuncGetAttribute(&value, which, function), "cuFuncGetAttribute", owner_.name);
      return value;
    };
    const int static_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    check(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             owner_.max_shared_bytes - static_bytes),
          "cuFuncSetAttribute", owner_.name);
    KernelLimits& limits = kernel->limits;
    limits.max_group_size =
        static_cast<std::size_t>(attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    limits.local_bytes = static_cast<std::size_t>(static_bytes);
    // Asking until the driver refuses would show as an error under compute-sanitizer.
    for (std::size_t index = 0, offset = 0, bytes = 0; index < parameters; ++index) {
      if (cuFuncGetParamInfo(function, index, &offset, &bytes) != CUDA_SUCCESS) break;
      limits.value_bytes.push_back(bytes);
    }
    return kernel;
  }

  std::string binary() override { return image_; }
  std::string declarations() override { return declarations_; }

 private:
  /// CUDA C++ mangles the name of a kernel that is not `extern "C"`. A cubin shows at once
  /// whether it has the plain name; for PTX the driver is asked.
  [[nodiscard]] std::string symbol_for(const std::string& name) const {
    if (image_.find(std::string_view(fmt::format(".text.{}{}", name, '\0'))) != std::string::npos)
      return name;
    unsigned count = 0;
    check(cuModuleGetFunctionCount(&count, module_), "cuModuleGetFunctionCount", owner_.name);
    std::vector<CUfunction> functions(count);
    check(cuModuleEnumerateFunctions(functions.data(), count, module_),
          "cuModuleEnumerateFunctions", owner_.name);
    std::vector<std::string> matches;
    for (CUfunction function : functions) {
      const char* symbol = nullptr;
      check(cuFuncGetName(&symbol, function), "cuFuncGetName", owner_.name);
      if (nvrtc::plain_name(symbol) == name) matches.emplace_back(symbol);
    }
    if (matches.size() != 1) {
      throw InvalidArgument(
          fmt::format("{} kernels are called {}; declare the one to launch extern \"C\"",
                      matches.size(), name));
    }
    return matches[0];
  }

  const DeviceContext& owner_;
  const std::string image_;
  const std::string declarations_;
  CUmodule module_ = nullptr;
};

}  // namespace

std::shared_ptr<Module> load_module(const DeviceContext& owner, nvrtc::Compiled compiled) {
  return std::make_shared<CudaModule>(owner, std::move(compiled));
}

}  // namespace stoker::backend::cuda
