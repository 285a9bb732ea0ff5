#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <sstream>
#include <utility>

#include "backend/opencl/description.hpp"
#include "backend/opencl/free_memory.hpp"
#include "backend/opencl/program.hpp"
#include "backend/sycl/api.hpp"

#include <sycl/backend/opencl.hpp>

namespace stoker::backend::dpcpp {
namespace {

namespace experimental = sycl::ext::oneapi::experimental;

bool runs_on_opencl(const sycl::device& device) {
  return device.get_backend() == sycl::backend::opencl;
}

/// A device that SYCL drives through something other than OpenCL, such as Level Zero.
Description describe_from_sycl(const sycl::device& device) {
  namespace key = sycl::info::device;
  Description description;
  DeviceInfo& info = description.info;
  info.name = device.get_info<key::name>();
  info.vendor = device.get_info<key::vendor>();
  info.driver = fmt::format("{} {}", device.get_platform().get_info<sycl::info::platform::name>(),
                            device.get_info<key::driver_version>());
  info.kind = device.is_gpu() ? DeviceKind::gpu : DeviceKind::accelerator;
  if (device.is_cpu()) info.kind = DeviceKind::cpu;
  info.integrated = device.is_cpu() || device.get_info<key::host_unified_memory>();
  info.has_double = device.has(sycl::aspect::fp64);
  info.memory_bytes = device.get_info<key::global_mem_size>();
  info.max_allocation_bytes = device.get_info<key::max_mem_alloc_size>();
  info.cache_bytes = device.get_info<key::global_mem_cache_size>();
  info.local_memory_bytes = device.get_info<key::local_mem_size>();
  info.compute_units = device.get_info<key::max_compute_units>();
  info.max_group_size = device.get_info<key::max_work_group_size>();
  const auto shape = device.get_info<key::max_work_item_sizes<3>>();
  info.max_group_shape = {shape[2], shape[1], shape[0]};
  if (device.has(sycl::aspect::ext_intel_device_info_uuid)) {
    info.uuid = fmt::format("{:02x}",
                            fmt::join(device.get_info<sycl::ext::intel::info::device::uuid>(), ""));
  }
  description.take_features_from_info();
  if (info.has_double) description.target.features.extensions.emplace_back("cl_khr_fp64");
  if (device.has(sycl::aspect::atomic64))
    description.target.features.extensions.emplace_back("cl_khr_int64_base_atomics");
  const auto rounding = device.get_info<key::single_fp_config>();
  description.target.features.has_exact_division =
      std::count(rounding.begin(), rounding.end(),
                 sycl::info::fp_config::correctly_rounded_divide_sqrt) != 0;
  return description;
}

Description describe(const sycl::device& device) {
  Description description = runs_on_opencl(device)
                                ? opencl::describe(sycl::get_native<sycl::backend::opencl>(device))
                                : describe_from_sycl(device);
  description.info.backend = Backend::sycl;
  description.target.features.has_pointers = true;
  description.buffer_alignment = 1;
  return description;
}

class InteropModule : public Module {
 public:
  InteropModule(opencl::Program program, sycl::context context, const std::string& device)
      : program_(std::move(program)), context_(std::move(context)), device_(device) {}

  std::unique_ptr<Kernel> kernel(const std::string& symbol) override {
    const opencl::OwnedKernel native = program_.kernel(symbol);
    auto kernel = std::make_unique<SyclKernel>(translated("make_kernel", device_, [&] {
      return sycl::make_kernel<sycl::backend::opencl>(native.get(), context_);
    }));
    kernel->limits = program_.limits(native.get());
    return kernel;
  }
  std::string binary() override { return program_.binary(); }
  std::string declarations() override { return program_.declarations(); }

 private:
  opencl::Program program_;
  sycl::context context_;
  const std::string& device_;
};

/// Built by DPC++'s kernel compiler. That gives no binary back, so what is cached is its input: a
/// line of options, then the text.
class CompiledModule : public Module {
 public:
  CompiledModule(std::string input, const sycl::context& context, const sycl::device& device,
                 const std::string& name)
      : input_(std::move(input)),
        device_(device),
        name_(name),
        bundle_(translated("a build", name, [&] {
          const std::size_t line = input_.find('\n');
          auto source = experimental::create_kernel_bundle_from_source(
              context, experimental::source_language::opencl, input_.substr(line + 1));
          std::istringstream words(input_.substr(0, line));
          const std::vector<std::string> options(std::istream_iterator<std::string>(words), {});
          return experimental::build(
              source, std::vector{device},
              experimental::properties{experimental::build_options(options)});
        })) {}

  std::unique_ptr<Kernel> kernel(const std::string& symbol) override {
    return translated("ext_oneapi_get_kernel", name_, [&] {
      auto kernel = std::make_unique<SyclKernel>(bundle_.ext_oneapi_get_kernel(symbol));
      kernel->limits.max_group_size =
          kernel->handle.get_info<sycl::info::kernel_device_specific::work_group_size>(device_);
      return kernel;
    });
  }
  std::string binary() override { return input_; }

 private:
  std::string input_;
  sycl::device device_;
  const std::string& name_;
  sycl::kernel_bundle<sycl::bundle_state::executable> bundle_;
};

class SyclContext : public Context {
 public:
  SyclContext(sycl::context its_context, sycl::device its_device, const Description& description)
      : context(std::move(its_context)),
        device(std::move(its_device)),
        owner{nullptr, nullptr, description.info.name},
        description_(description) {
    if (!runs_on_opencl(device)) return;
    owner.context = sycl::get_native<sycl::backend::opencl>(context);
    owner.device = sycl::get_native<sycl::backend::opencl>(device);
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
    return translated("asking for the free memory", owner.name,
                      [&]() -> std::optional<std::size_t> {
                        if (runs_on_opencl(device))
                          return opencl::free_memory_of(owner.device, description_);
                        if (!device.has(sycl::aspect::ext_intel_free_memory)) return std::nullopt;
                        return device.get_info<sycl::ext::intel::info::device::free_memory>();
                      });
  }

  std::unique_ptr<Queue> create_queue(bool timed) override {
    return translated("making a queue", owner.name, [&] {
      const auto rethrow = [](const sycl::exception_list& errors) {
        for (const auto& error : errors) std::rethrow_exception(error);
      };
      using sycl::property::queue::enable_profiling;
      using sycl::property::queue::in_order;
      const auto properties = timed && device.has(sycl::aspect::queue_profiling)
                                  ? sycl::property_list{in_order(), enable_profiling()}
                                  : sycl::property_list{in_order()};
      return make_queue(sycl::queue(context, device, rethrow, properties), owner.name);
    });
  }

  std::shared_ptr<Module> compile(const Compilation& compilation) override {
    if (runs_on_opencl(device))
      return std::make_shared<InteropModule>(opencl::Program(owner, compilation), context,
                                             owner.name);
    auto module = load(opencl::compiler_options(compilation) + '\n' + compilation.text);
    if (compilation.as_written)
      throw BuildError("Stoker cannot follow this source; an opencl: device runs it as written");
    return module;
  }

  std::shared_ptr<Module> load(std::string_view binary) override {
    if (runs_on_opencl(device))
      return std::make_shared<InteropModule>(opencl::Program(owner, binary), context, owner.name);
    return std::make_shared<CompiledModule>(std::string(binary), context, device, owner.name);
  }

  const sycl::context context;
  const sycl::device device;
  opencl::DeviceContext owner;

 private:
  const Description& description_;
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
    // Where one GPU appears twice, the OpenCL route comes first: only its builds can be cached.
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
    if (!queue.is_in_order()) {
      throw InvalidArgument(
          "cannot wrap an out-of-order SYCL queue; make it with sycl::property::queue::in_order{}");
    }
    const auto index = static_cast<std::size_t>(
        std::find(handles_.begin(), handles_.end(), queue.get_device()) - handles_.begin());
    if (index == handles_.size())
      throw InvalidArgument("cannot wrap this SYCL queue; use a whole device that has USM");
    SyclContext& ours = context_for(queue.get_context(), queue.get_device(), index);
    return {index, &ours, &ours == &open(index), make_queue(queue, ours.owner.name)};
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
