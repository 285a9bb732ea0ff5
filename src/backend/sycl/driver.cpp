#include <algorithm>
#include <list>
#include <utility>

#include "backend/opencl/free_memory.hpp"
#include "backend/opencl/libraries.hpp"
#include "backend/sycl/cuda_interop.hpp"
#include "backend/sycl/description.hpp"
#include "backend/sycl/module.hpp"
#include "backend/sycl/queue.hpp"
#include "backend/sycl/virtual_memory.hpp"

#include <sycl/backend/opencl.hpp>

namespace stoker::backend::dpcpp {
namespace {

class SyclContext : public Context {
 public:
  SyclContext(sycl::context its_context, sycl::device its_device, const Description& description)
      : context(std::move(its_context)),
        device(std::move(its_device)),
        owner{nullptr, nullptr, description.info.name},
        description_(description),
        cuda_(cuda_context(device)),
        virtual_memory_(make_virtual_memory(context, device)) {
    if (!runs_on_opencl(device)) return;
    owner.context = sycl::get_native<sycl::backend::opencl>(context);
    owner.device = sycl::get_native<sycl::backend::opencl>(device);
    libraries_.emplace(opencl::Windows(owner, true));
  }

  std::optional<Slab> allocate(MemoryKind kind, std::size_t bytes) override {
    // A driver need not align USM beyond its largest type, so the slab is aligned by hand.
    constexpr std::size_t kAlignment = 256;
    void* memory = sycl::malloc(
        bytes + kAlignment, device, context,
        kind == MemoryKind::device ? sycl::usm::alloc::device : sycl::usm::alloc::host);
    if (memory == nullptr) return std::nullopt;
    return Slab{static_cast<char*>(memory) + -reinterpret_cast<std::uintptr_t>(memory) % kAlignment,
                memory, kind};
  }

  void release(const Slab& slab) noexcept override {
    try {
      sycl::free(slab.handle, context);
    } catch (const sycl::exception&) {
      // The device is lost, and its memory with it.
    }
  }

  std::optional<std::size_t> free_bytes() override {
    if (cuda_ != nullptr) return cuda_->free_bytes();
    return translated("asking for the free memory", owner.name,
                      [&]() -> std::optional<std::size_t> {
                        if (runs_on_opencl(device))
                          return opencl::free_memory_of(owner.device, description_);
                        if (!device.has(sycl::aspect::ext_intel_free_memory)) return std::nullopt;
                        return device.get_info<sycl::ext::intel::info::device::free_memory>();
                      });
  }

  std::unique_ptr<Queue> create_queue(bool timed) override {
    // CUDA's events have times anyway. The tuner can time an OpenCL queue by the host's clock, and
    // any other only if it is profiled.
    const bool profiled = cuda_ == nullptr && (timed || !runs_on_opencl(device));
    return wrap(translated("making a queue", owner.name,
                           [&] { return in_order_queue(context, device, profiled); }));
  }

  std::unique_ptr<Queue> wrap(const sycl::queue& queue) {
    if (!queue.is_in_order()) return make_out_of_order_queue(queue, create_queue(true), owner.name);
    return cuda_ != nullptr ? make_cuda_queue(queue, owner.name) : make_queue(queue, owner.name);
  }

  std::shared_ptr<Module> compile(const Compilation& compilation) override {
    if (cuda_ != nullptr) return share_cuda_module(cuda_->compile(compilation));
    if (runs_on_opencl(device))
      return module_from_opencl(opencl::Program(owner, compilation), context, owner.name);
    auto module = load(opencl::compiler_options(compilation) + '\n' + compilation.text);
    if (compilation.as_written)
      throw BuildError("Stoker cannot follow this source; an opencl: device runs it as written");
    return module;
  }

  std::shared_ptr<Module> load(std::string_view binary) override {
    if (cuda_ != nullptr) return share_cuda_module(cuda_->load(binary));
    if (runs_on_opencl(device))
      return module_from_opencl(opencl::Program(owner, binary), context, owner.name);
    return module_from_source(std::string(binary), context, device, owner.name);
  }

  VirtualMemory* virtual_memory() override { return virtual_memory_.get(); }

  MatrixProducts* matrix_products() override {
    if (cuda_ != nullptr) return cuda_->matrix_products();
    return libraries_ ? libraries_->matrix_products() : nullptr;
  }

  Transforms* transforms() override {
    if (cuda_ != nullptr) return cuda_->transforms();
    return libraries_ ? libraries_->transforms() : nullptr;
  }

  const sycl::context context;
  const sycl::device device;
  opencl::DeviceContext owner;

 private:
  const Description& description_;
  Context* cuda_;  ///< null unless SYCL drives the device through CUDA
  std::unique_ptr<VirtualMemory> virtual_memory_;
  std::optional<opencl::Libraries> libraries_;  ///< if it drives it through OpenCL
};

class SyclDriver : public Driver {
 public:
  SyclDriver() {
    for (const sycl::device& device : sycl::device::get_devices()) {
      if (!device.has(sycl::aspect::usm_device_allocations) ||
          !device.has(sycl::aspect::usm_host_allocations))
        continue;
      handles_.push_back(device);
    }
    // Where one GPU appears twice, the OpenCL route comes first: Level Zero's builds cannot be
    // cached.
    std::stable_partition(handles_.begin(), handles_.end(), runs_on_opencl);
    for (const sycl::device& device : handles_) devices.push_back(describe(device));
  }

  SyclContext& open(std::size_t device) override {
    return *translated("making a context", devices[device].info.name, [&] {
      // A queue that names no context gets the platform's default one, as the program's own do.
      return &context_for(sycl::queue(handles_[device]).get_context(), handles_[device], device);
    });
  }

  Adopted adopt(void* native_queue) override {
    const sycl::queue& queue = *static_cast<sycl::queue*>(native_queue);
    const auto index = static_cast<std::size_t>(
        std::find(handles_.begin(), handles_.end(), queue.get_device()) - handles_.begin());
    if (index == handles_.size())
      throw InvalidArgument("cannot wrap this SYCL queue; use a whole device that has USM");
    SyclContext& ours = context_for(queue.get_context(), queue.get_device(), index);
    return {index, &ours, &ours == &open(index), ours.wrap(queue)};
  }

 private:
  SyclContext& context_for(const sycl::context& context, const sycl::device& device,
                           std::size_t index) {
    const auto found = std::find_if(
        contexts_.begin(), contexts_.end(),
        [&](const SyclContext& ours) { return ours.context == context && ours.device == device; });
    return found != contexts_.end() ? *found
                                    : contexts_.emplace_back(context, device, devices[index]);
  }

  std::vector<sycl::device> handles_;
  std::list<SyclContext> contexts_;
};

}  // namespace
}  // namespace stoker::backend::dpcpp

extern "C" STOKER_API stoker::backend::Driver* stoker_driver() {
  using namespace stoker::backend::dpcpp;
  return translated("device discovery", "SYCL", [] { return new SyclDriver; });
}
