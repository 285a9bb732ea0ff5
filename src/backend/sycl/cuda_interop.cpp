#include "backend/sycl/cuda_interop.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <utility>

#include "backend/sycl/description.hpp"
#include "base/plugins.hpp"

namespace stoker::backend::dpcpp {
namespace {

/// A Driver takes its calls one at a time.
std::mutex cuda_driver_mutex;

Driver* cuda_driver() {
  static Driver* const driver = []() -> Driver* {
    const std::filesystem::path plugin = library_folder() / "cuda.so";
    if (!std::filesystem::exists(plugin)) return nullptr;
    return reinterpret_cast<Entry*>(load_symbol(plugin, "stoker_driver"))();
  }();
  return driver;
}

class SharedModule : public Module {
 public:
  explicit SharedModule(std::shared_ptr<Module> module) : module_(std::move(module)) {}

  std::unique_ptr<Kernel> kernel(const std::string& symbol, std::size_t parameters) override {
    auto kernel = std::make_unique<SharedKernel>();
    kernel->loaded = std::make_shared<SharedKernel::Loaded>(
        SharedKernel::Loaded{module_, module_->kernel(symbol, parameters)});
    kernel->limits = kernel->loaded->kernel->limits;
    return kernel;
  }
  std::string binary() override { return module_->binary(); }
  std::string declarations() override { return module_->declarations(); }

 private:
  std::shared_ptr<Module> module_;
};

}  // namespace

const Description* cuda_description(const sycl::device& device) {
  if (device.get_backend() != sycl::backend::ext_oneapi_cuda || cuda_driver() == nullptr)
    return nullptr;
  const std::vector<Description>& all = cuda_driver()->devices;
  const auto same =
      std::ranges::find(all, uuid_of(device), [](const Description& one) { return one.info.uuid; });
  return same == all.end() ? nullptr : &*same;
}

Context* cuda_context(const sycl::device& device) {
  const Description* description = cuda_description(device);
  if (description == nullptr) return nullptr;
  const std::lock_guard lock(cuda_driver_mutex);
  Driver& driver = *cuda_driver();
  return &driver.open(static_cast<std::size_t>(description - driver.devices.data()));
}

std::unique_ptr<Queue> adopt_cuda_stream(void* stream) {
  const std::lock_guard lock(cuda_driver_mutex);
  return cuda_driver()->adopt(stream).queue;
}

std::shared_ptr<Module> share_cuda_module(std::shared_ptr<Module> module) {
  return std::make_shared<SharedModule>(std::move(module));
}

}  // namespace stoker::backend::dpcpp
