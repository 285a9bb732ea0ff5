// A stand-in for the CUDA plug-in, so that the CUDA translation of a kernel can be run without a
// GPU. The host's C++ compiler builds it, with checks of alignment, and a group's items take turns
// on one thread. It has no inline PTX, and so sub-groups of one item.

#include <dlfcn.h>
#include <fmt/format.h>
#include <ucontext.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

#include "backend/backend.hpp"
#include "base/files.hpp"
#include "base/numbers.hpp"
#include "embedded/host_cuda.hpp"
#include "language/nvidia_target.hpp"

#include "scratch_folder.hpp"

#ifdef STOKER_HAS_MOCK_LIBRARIES
#include "backend/cuda/libraries.hpp"
#endif

namespace stoker::backend {
namespace {

/// intrinsics.hpp has the same struct.
struct Host {
  std::array<unsigned, 3> item, group, group_size;
  void (*wait_for_group)();
  bool (*is_global)(const void*);
};

using Call = void(const void* const* arguments);

/// Guards the allocations and the running group.
std::recursive_mutex device_mutex;
std::map<const char*, std::size_t> allocations;

bool is_global(const void* place) {
  const auto* address = static_cast<const char*>(place);
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return false;
  const auto [start, bytes] = *--after;
  return address < start + bytes;
}

/// Runs one group. Each item has a stack of its own, and gives way to the next at a barrier.
class RunningGroup {
 public:
  static void run(Host& host, Call* call, const void* const* arguments) {
    constexpr std::size_t kStackBytes = 256 * kKiB;
    const auto [width, height, depth] = host.group_size;
    const std::size_t count = std::size_t{width} * height * depth;
    static std::vector<std::unique_ptr<char[]>> stacks;
    while (stacks.size() < count)
      stacks.push_back(std::make_unique_for_overwrite<char[]>(kStackBytes));
    RunningGroup group(call, arguments, count);
    current = &group;
    host.wait_for_group = [] { ::swapcontext(current->item_, &current->scheduler_); };
    for (std::size_t index = 0; index < count; ++index) {
      ucontext_t& item = group.items_[index];
      ::getcontext(&item);
      item.uc_stack = {stacks[index].get(), 0, kStackBytes};
      item.uc_link = &group.scheduler_;
      ::makecontext(&item, start_item, 0);
    }
    while (group.unfinished_ != 0) {
      for (unsigned index = 0; index < count; ++index) {
        group.item_ = &group.items_[index];
        host.item = {index % width, index / width % height, index / width / height};
        if (!group.is_finished_[index]) ::swapcontext(&group.scheduler_, group.item_);
      }
    }
  }

 private:
  RunningGroup(Call* call, const void* const* arguments, std::size_t count)
      : call_(call),
        arguments_(arguments),
        items_(count),
        is_finished_(count),
        unfinished_(count) {}

  static void start_item() {
    current->call_(current->arguments_);
    current->is_finished_[current->item_ - current->items_.data()] = true;
    --current->unfinished_;
  }

  static inline RunningGroup* current = nullptr;
  Call* call_;
  const void* const* arguments_;
  std::vector<ucontext_t> items_;
  std::vector<bool> is_finished_;
  std::size_t unfinished_;
  ucontext_t scheduler_{};
  ucontext_t* item_ = nullptr;
};

struct HostKernel : Kernel {
  Host* host = nullptr;
  Call* call = nullptr;
};

/// Its library is never unloaded.
class HostModule : public Module {
 public:
  explicit HostModule(std::string library) : library_(std::move(library)) {
    // The loader takes a path that it has seen for the same library.
    static std::atomic<int> loaded = 0;
    const ScratchFolder folder;
    const auto path = folder.path / fmt::format("{}.so", ++loaded);
    std::ofstream(path, std::ios::binary) << library_;
    handle_ = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) throw DeviceError(::dlerror());
  }

  std::unique_ptr<Kernel> kernel(const std::string& symbol, std::size_t /*parameters*/) override {
    auto kernel = std::make_unique<HostKernel>();
    kernel->limits.max_group_size = 1024;
    kernel->host = static_cast<Host*>(::dlsym(handle_, "host"));
    kernel->call = reinterpret_cast<Call*>(::dlsym(handle_, ("call_" + symbol).c_str()));
    return kernel;
  }

  std::string binary() override { return library_; }

 private:
  std::string library_;
  void* handle_;
};

/// For each kernel, a function that takes its arguments as a list.
std::string kernel_callers(const std::string& text) {
  constexpr std::string_view kDefine = "#define __stoker_kernel_";
  std::string callers;
  for (std::size_t at = 0; (at = text.find(kDefine, at)) != std::string::npos; ++at) {
    const std::size_t space = text.find(' ', at + kDefine.size());
    const std::string name = text.substr(at + 8, space - at - 8);
    const std::string symbol = text.substr(space + 1, text.find('\n', space) - space - 1);
    const std::string index = symbol.substr(symbol.rfind('k') + 1);
    const std::size_t start = text.find("namespace source" + index + " {");
    // A refused kernel has no definition.
    if (text.find(name + "(", start) >= text.find("\nnamespace source", start)) continue;
    callers += fmt::format(
        "extern \"C\" void call_{0}(const void* const* all) {{ "
        "call_kernel(stoker::source{1}::{0}, all); }}\n",
        symbol, index);
  }
  return callers;
}

class DoneEvent : public Event {
 public:
  bool done() override { return true; }
  void wait() override {}
  Interval since(Event& /*origin*/) override { return {}; }
};

class HostQueue : public Queue {
 public:
  void submit_native(const NativeWork& work) override {
    const std::lock_guard lock(device_mutex);
    work(this);
  }

  EventPointer copy(Direction /*direction*/, Place from, Place to, std::size_t bytes,
                    bool timed) override {
    std::memmove(to.address(), from.address(), bytes);
    return timed ? record(timed) : nullptr;
  }

  EventPointer fill(Place to, std::size_t bytes, std::string_view pattern, bool timed) override {
    for (std::size_t at = 0; at < bytes; ++at) to.address()[at] = pattern[at % pattern.size()];
    return timed ? record(timed) : nullptr;
  }

  EventPointer launch(Kernel& kernel, const Launch& launch, bool timed) override {
    const std::lock_guard lock(device_mutex);
    std::vector<char*> addresses;
    addresses.reserve(launch.values.size());
    std::vector<const void*> arguments;
    for (const Value& value : launch.values) {
      addresses.push_back(value.place.address());
      arguments.push_back(value.form == Value::Form::bytes ? value.place.base : &addresses.back());
    }
    Host* host = static_cast<HostKernel&>(kernel).host;
    Call* call = static_cast<HostKernel&>(kernel).call;
    host->is_global = is_global;
    std::ranges::copy(launch.group, host->group_size.begin());
    auto& [x, y, z] = host->group;
    for (z = 0; z < launch.groups[2]; ++z) {
      for (y = 0; y < launch.groups[1]; ++y) {
        for (x = 0; x < launch.groups[0]; ++x) RunningGroup::run(*host, call, arguments.data());
      }
    }
    return timed ? record(timed) : nullptr;
  }

  EventPointer record(bool /*timed*/) override { return std::make_shared<DoneEvent>(); }
  void wait(Event& /*event*/) override {}
  void finish() override {}
};

class HostContext : public Context {
 public:
  std::optional<Slab> allocate(MemoryKind kind, std::size_t bytes) override {
    constexpr std::size_t kAlignment = 4096;
    auto* base = static_cast<char*>(std::aligned_alloc(kAlignment, round_up(bytes, kAlignment)));
    if (base == nullptr) return std::nullopt;
    const std::lock_guard lock(device_mutex);
    allocations[base] = bytes;
    return Slab{base, nullptr, kind};
  }

  void release(const Slab& slab) noexcept override {
    const std::lock_guard lock(device_mutex);
    allocations.erase(static_cast<char*>(slab.base));
    std::free(slab.base);
  }

  std::unique_ptr<Queue> create_queue(bool /*timed*/) override {
    return std::make_unique<HostQueue>();
  }

  std::shared_ptr<Module> compile(const Compilation& compilation) override {
    if (compilation.as_written) throw BuildError("error: the host runs only translated kernels");
    const ScratchFolder folder;
    std::ofstream(folder.path / "kernels.cpp")
        << embedded::intrinsics_hpp << compilation.text << kernel_callers(compilation.text);
    const std::string command = fmt::format(
        "cd '{}' && c++ -std=c++20 -w -pipe -shared -fPIC -fwrapv -ffp-contract=off "
        "-frounding-math "
        "-fno-strict-aliasing -fno-gnu-unique -fsanitize=alignment "
        "-fsanitize-undefined-trap-on-error "
        "-Wl,-Bsymbolic kernels.cpp -o kernels.so 2>log",
        folder.path.string());
    // NOLINTNEXTLINE(bugprone-command-processor): the command holds nothing of the kernel's
    if (std::system(command.c_str()) != 0) throw BuildError(read_file(folder.path / "log", kGiB));
    return load(read_file(folder.path / "kernels.so", kGiB));
  }

  std::shared_ptr<Module> load(std::string_view binary) override {
    return std::make_shared<HostModule>(std::string(binary));
  }

#ifdef STOKER_HAS_MOCK_LIBRARIES
  // These are the real plug-in's, and find mock_libraries.cpp in place of cuBLAS and cuFFT.
  MatrixProducts* matrix_products() override { return libraries_.matrix_products(); }
  Transforms* transforms() override { return libraries_.transforms(); }

 private:
  const cuda::DeviceContext owner_{reinterpret_cast<CUcontext>(this), "the host", 80, 0, false};
  cuda::Libraries libraries_{owner_};
#endif
};

class HostDriver : public Driver {
 public:
  HostDriver() {
    Description& description = devices.emplace_back();
    description.target = language::nvidia_target(0);
    description.target.features.sub_group_size = 1;
    description.compiler = embedded::host_cuda_version;
    description.has_cuda_streams = true;
    DeviceInfo& info = description.info;
    info.name = "CUDA on the host";
    info.backend = Backend::cuda;
    info.kind = DeviceKind::gpu;
    info.has_double = true;
    info.memory_bytes = info.max_allocation_bytes = 4 * kGiB;
    info.local_memory_bytes = 227 * kKiB;
    info.compute_units = 1;
    info.max_group_size = 1024;
    info.max_group_shape = {1024, 1024, 64};
  }

  Context& open(std::size_t /*device*/) override { return context_; }
  Adopted adopt(void* /*native_queue*/) override {
    throw InvalidArgument("the host has no streams");
  }

 private:
  HostContext context_;
};

}  // namespace
}  // namespace stoker::backend

extern "C" STOKER_API stoker::backend::Driver* stoker_driver() {
  return new stoker::backend::HostDriver;
}
