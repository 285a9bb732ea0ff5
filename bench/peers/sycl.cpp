#include "peers/opencl_program.hpp"

#include <cstdint>
#include <list>
#include <stoker/sycl.hpp>

#include <sycl/backend/opencl.hpp>
#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#include <sycl/ext/oneapi/experimental/async_alloc/memory_pool.hpp>

#include "peers/bare_driver.hpp"
#include "peers/sycl_kernels.hpp"

namespace {

namespace oneapi = sycl::ext::oneapi::experimental;

void* allocated(void* memory) {
  if (memory == nullptr) throw std::runtime_error("the bare SYCL runtime has no memory");
  return memory;
}

class BareSycl : public stoker::bench::BareDriver {
 public:
  explicit BareSycl(const sycl::queue& model)
      : queue_(model.get_context(), model.get_device(), sycl::property::queue::in_order()) {
    if (!has_pool()) return;
    queue_.get_context()
        .ext_oneapi_get_default_memory_pool(queue_.get_device(), sycl::usm::alloc::device)
        .increase_threshold_to(SIZE_MAX);
  }

  void* allocate(std::size_t bytes) override {
    return allocated(sycl::malloc_device(bytes, queue_));
  }
  void free(void* memory) override { sycl::free(memory, queue_); }
  [[nodiscard]] const char* pool_name() const override {
    return has_pool() ? "SYCL's async_malloc" : nullptr;
  }
  void* allocate_async(std::size_t bytes) override {
    return allocated(oneapi::async_malloc(queue_, sycl::usm::alloc::device, bytes));
  }
  void free_async(void* memory) override { oneapi::async_free(queue_, memory); }
  void* allocate_pinned(std::size_t bytes) override {
    return allocated(sycl::malloc_host(bytes, queue_));
  }
  void upload(const void* from, void* to, std::size_t bytes) override {
    queue_.memcpy(to, from, bytes);
  }
  void download(void* from, void* to, std::size_t bytes) override {
    queue_.memcpy(to, from, bytes);
  }
  void copy(void* from, void* to, std::size_t bytes) override { queue_.memcpy(to, from, bytes); }

  std::vector<void*> build(const std::string& source, const std::string& include_dir,
                           const std::vector<std::string>& names) override {
    constexpr auto kOpenCl = sycl::backend::opencl;
    if (compiled_)
      throw std::runtime_error("this benchmark's SYCL peer needs DPC++'s OpenCL adapter");
    std::vector<void*> handles;
    for (cl_kernel kernel : build_kernels(sycl::get_native<kOpenCl>(queue_.get_context()),
                                          sycl::get_native<kOpenCl>(queue_.get_device()), source,
                                          include_dir, names)) {
      handles.push_back(
          &kernels_.emplace_back(sycl::make_kernel<kOpenCl>(kernel, queue_.get_context())));
    }
    return handles;
  }

  [[nodiscard]] bool needs_compiled_kernels() const override { return compiled_; }
  std::vector<void*> take_compiled(void* module, const std::vector<std::string>& names) override {
    std::vector<void*> handles;
    handles.reserve(names.size());
    for (const std::string& name : names) {
      handles.push_back(
          reinterpret_cast<void*>(static_cast<stoker::bench::SyclKernels*>(module)->at(name)));
    }
    return handles;
  }

  std::string name_of(void* kernel) override {
    return static_cast<sycl::kernel*>(kernel)->get_info<sycl::info::kernel::function_name>();
  }

  void launch(void* kernel, std::size_t items, std::size_t group, std::span<void* const> buffers,
              float value) override {
    const sycl::nd_range<1> range(items, group);
    if (compiled_) {
      reinterpret_cast<stoker::bench::SyclLauncher*>(kernel)(queue_, range, buffers, value);
    } else {
      submit(kernel, range, buffers, value);
    }
  }
  void launch_in_default_groups(void* kernel, const stoker::Range& range,
                                std::span<void* const> buffers, float value) override {
    const auto& [x, y, z] = range.sizes();
    if (range.dimensions() == 1) submit(kernel, sycl::range(x), buffers, value);
    if (range.dimensions() == 2) submit(kernel, sycl::range(y, x), buffers, value);
    if (range.dimensions() == 3) submit(kernel, sycl::range(z, y, x), buffers, value);
  }

  void finish() override { queue_.wait_and_throw(); }

  std::vector<std::pair<std::string, stoker::Queue>> wrapped_queues() override {
    const sycl::context context = queue_.get_context();
    const sycl::device device = queue_.get_device();
    return {{"in-order", stoker::wrap_sycl({context, device, sycl::property::queue::in_order()})},
            {"out-of-order", stoker::wrap_sycl({context, device})}};
  }

 private:
  [[nodiscard]] bool has_pool() const {
    return queue_.get_device().has(sycl::aspect::ext_oneapi_async_memory_alloc);
  }

  template <class Items>
  void submit(void* kernel, Items items, std::span<void* const> buffers, float value) {
    queue_.submit([&](sycl::handler& handler) {
      int index = 0;
      for (void* buffer : buffers) handler.set_arg(index++, buffer);
      handler.set_arg(index, value);
      handler.parallel_for(items, *static_cast<sycl::kernel*>(kernel));
    });
  }

  sycl::queue queue_;
  bool compiled_ = queue_.get_backend() != sycl::backend::opencl;
  std::list<sycl::kernel> kernels_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareDriver* stoker_peer(
    const stoker::Queue& queue) {
  return new BareSycl(stoker::sycl_queue(queue));
}
