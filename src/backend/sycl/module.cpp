#include "backend/sycl/module.hpp"

#include <iterator>
#include <sstream>
#include <utility>

#include <sycl/backend/opencl.hpp>

namespace stoker::backend::dpcpp {
namespace {

class InteropModule : public Module {
 public:
  InteropModule(opencl::Program program, sycl::context context, const std::string& device)
      : program_(std::move(program)), context_(std::move(context)), device_(device) {}

  std::unique_ptr<Kernel> kernel(const std::string& symbol, std::size_t /*parameters*/) override {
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

  std::unique_ptr<Kernel> kernel(const std::string& symbol, std::size_t /*parameters*/) override {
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

}  // namespace

std::shared_ptr<Module> module_from_opencl(opencl::Program program, const sycl::context& context,
                                           const std::string& name) {
  return std::make_shared<InteropModule>(std::move(program), context, name);
}

std::shared_ptr<Module> module_from_source(std::string input, const sycl::context& context,
                                           const sycl::device& device, const std::string& name) {
  // The query is not const in DPC++'s header.
  if (!sycl::device(device).ext_oneapi_can_build(experimental::source_language::opencl)) {
    throw BuildError(fmt::format(
        "SYCL cannot build OpenCL C for {}. An Intel GPU needs ocloc (intel-ocloc); an NVIDIA GPU "
        "needs Stoker built with the CUDA toolkit; select an AMD GPU as opencl:gpu",
        name));
  }
  return std::make_shared<CompiledModule>(std::move(input), context, device, name);
}

}  // namespace stoker::backend::dpcpp
