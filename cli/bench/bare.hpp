#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/bare_allocator.hpp"
#include "bench/bare_ranks.hpp"
#include "stoker/builds.hpp"
#include "stoker/queue.hpp"

namespace stoker::cli {

/// A driver called directly, as a careful program would: the benchmarks' peer. It has a queue of
/// its own, without profiling. Handles are the driver's, and every failure throws.
class Bare {
 public:
  virtual ~Bare() = default;
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* memory) = 0;
  /// The driver's own queue-ordered pool, where it has one.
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
  /// Only for OpenCL C.
  virtual std::string name_of(void* /*kernel*/) {
    throw std::logic_error("this driver lists none");
  }
  /// For a kernel that takes buffers and then one float.
  virtual void launch(void* kernel, std::size_t items, std::size_t group,
                      std::span<void* const> buffers, float value) = 0;
  /// The same in OpenCL C, in groups of the driver's own choice.
  virtual void launch_freely(void* /*kernel*/, const Range& /*range*/,
                             std::span<void* const> /*buffers*/, float /*value*/) {
    throw std::logic_error("this driver chooses no groups");
  }
  virtual void finish() = 0;
  /// Only for CUDA.
  virtual void* stream() { return nullptr; }
};

/// On the device and context of `queue`.
std::unique_ptr<Bare> open_bare(const Queue& queue);

/// `transport` is `mpi` or `gloo`.
std::unique_ptr<BareRanks> open_bare_ranks(const std::string& transport, const Communicator& ranks,
                                           const std::string& folder);

/// RMM's pool, of `bytes` at first, on the stream of `bare`. Null if RMM is not there.
std::unique_ptr<BareAllocator> open_rmm_pool(Bare& bare, std::size_t bytes);

/// Null if oneTBB is not there.
std::shared_ptr<Executor> open_tbb_executor();

}  // namespace stoker::cli
