#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <stoker/queue.hpp>

namespace stoker::bench {

/// A driver called directly, as a careful program would: the benchmarks' peer. It has a queue of
/// its own, without profiling. Handles are the driver's, and every failure throws.
class BareDriver {
 public:
  virtual ~BareDriver() = default;
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* memory) = 0;
  /// The name of the driver's own queue-ordered pool, or null if it has none.
  [[nodiscard]] virtual const char* pool_name() const { return nullptr; }
  virtual void* allocate_async(std::size_t /*bytes*/) {
    throw std::logic_error("this driver has no pool");
  }
  virtual void free_async(void* /*memory*/) {}
  /// Kept until the process ends.
  virtual void* allocate_pinned(std::size_t bytes) = 0;

  virtual void upload(const void* from, void* to, std::size_t bytes) = 0;
  virtual void download(void* from, void* to, std::size_t bytes) = 0;
  virtual void copy(void* from, void* to, std::size_t bytes) = 0;

  /// Builds the driver's own language, and creates the kernels named, or all if none is.
  virtual std::vector<void*> build(const std::string& source, const std::string& include_dir,
                                   const std::vector<std::string>& kernels) = 0;
  /// Whether its kernels are compiled ahead of time. `take_compiled` then stands for `build`.
  [[nodiscard]] virtual bool needs_compiled_kernels() const { return false; }
  virtual std::vector<void*> take_compiled(void* /*module*/,
                                           const std::vector<std::string>& /*kernels*/) {
    throw std::logic_error("this driver builds its kernels from source");
  }
  /// Only for OpenCL C.
  virtual std::string name_of(void* /*kernel*/) {
    throw std::logic_error("this driver lists none");
  }
  /// For a kernel that takes buffers and then one float.
  virtual void launch(void* kernel, std::size_t items, std::size_t group,
                      std::span<void* const> buffers, float value) = 0;
  /// The same in OpenCL C, in groups of the driver's own choice.
  virtual void launch_in_default_groups(void* /*kernel*/, const Range& /*range*/,
                                        std::span<void* const> /*buffers*/, float /*value*/) {
    throw std::logic_error("this driver chooses no groups");
  }
  virtual void finish() = 0;
  /// A function that submits what `work` does, as a graph of the driver's. Empty if it has none.
  virtual std::function<void()> make_graph(const std::function<void()>& /*work*/) { return {}; }
  /// Only for CUDA.
  virtual void* stream() { return nullptr; }

  /// Stoker on each kind of queue that a program could bring, where that changes a launch's cost.
  virtual std::vector<std::pair<std::string, Queue>> wrapped_queues() { return {}; }

  /// Where one of Stoker's buffers lies for this driver: an address space, and an address in it.
  using Location = std::pair<std::uintptr_t, std::uintptr_t>;
  [[nodiscard]] virtual Location locate(const View<char>& view) const {
    return {0, reinterpret_cast<std::uintptr_t>(view.data())};
  }
};

/// What a driver's peer exports as `stoker_peer`. It works on the device and context of `queue`.
using BareDriverEntry = BareDriver*(const Queue& queue);

}  // namespace stoker::bench
