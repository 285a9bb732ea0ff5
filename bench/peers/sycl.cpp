#include "peers/opencl_program.hpp"

#include <list>
#include <stoker/sycl.hpp>

#include <sycl/backend/opencl.hpp>

#include "peers/bare_driver.hpp"

namespace {

void* allocated(void* memory) {
  if (memory == nullptr) throw std::runtime_error("the bare SYCL runtime has no memory");
  return memory;
}

class BareSycl : public stoker::bench::BareDriver {
 public:
  explicit BareSycl(const sycl::queue& model)
      : queue_(model.get_context(), model.get_device(), sycl::property::queue::in_order()) {}

  void* allocate(std::size_t bytes) override {
    return allocated(sycl::malloc_device(bytes, queue_));
  }
  void free(void* memory) override { sycl::free(memory, queue_); }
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
    std::vector<void*> handles;
    for (cl_kernel kernel : build_kernels(sycl::get_native<kOpenCl>(queue_.get_context()),
                                          sycl::get_native<kOpenCl>(queue_.get_device()), source,
                                          include_dir, names)) {
      handles.push_back(
          &kernels_.emplace_back(sycl::make_kernel<kOpenCl>(kernel, queue_.get_context())));
    }
    return handles;
  }

  std::string name_of(void* kernel) override {
    return static_cast<sycl::kernel*>(kernel)->get_info<sycl::info::kernel::function_name>();
  }

  void launch(void* kernel, std::size_t items, std::size_t group, std::span<void* const> buffers,
              float value) override {
    submit(kernel, sycl::nd_range<1>(items, group), buffers, value);
  }
  void launch_in_default_groups(void* kernel, const stoker::Range& range,
                                std::span<void* const> buffers, float value) override {
    const auto& [x, y, z] = range.sizes();
    if (range.dimensions() == 1) submit(kernel, sycl::range(x), buffers, value);
    if (range.dimensions() == 2) submit(kernel, sycl::range(y, x), buffers, value);
    if (range.dimensions() == 3) submit(kernel, sycl::range(z, y, x), buffers, value);
  }

  void finish() override { queue_.wait_and_throw(); }

 private:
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
  std::list<sycl::kernel> kernels_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareDriver* stoker_peer(
    const stoker::Queue& queue) {
  return new BareSycl(stoker::sycl_queue(queue));
}
