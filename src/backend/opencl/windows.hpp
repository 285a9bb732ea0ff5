#pragma once

#include <cstddef>

#include "backend/opencl/program.hpp"
#include "base/numbers.hpp"

namespace stoker::backend::opencl {

/// An operand as OpenCL's libraries take it. Dropping it is safe while queued work uses it.
struct Window {
  /// The libraries index with 32 bits, so an operand never starts further than this into its
  /// window.
  static constexpr std::size_t kMaxOffset = kGiB;

  Owned<cl_mem, clReleaseMemObject> memory;
  std::size_t offset = 0;  ///< in bytes
};

/// Makes windows onto the memory of one context. Nothing is copied.
class Windows {
 public:
  /// With `is_usm` a Place is an address of SYCL's, and otherwise it lies in a cl_mem.
  Windows(const DeviceContext& owner, bool is_usm);

  [[nodiscard]] const DeviceContext& owner() const { return owner_; }

  [[nodiscard]] Window open(Place place, std::size_t bytes) const;
  /// A window whose offset is 0, which leaves out fewer than `alignment()` of the first bytes.
  [[nodiscard]] Window open_aligned(Place place, std::size_t bytes) const;
  [[nodiscard]] std::size_t alignment() const { return alignment_; }

  /// A driver may keep a copy of the memory under a cl_mem, where a library's results would stay.
  /// This tries it with USM, and throws Error if the driver does so.
  void require_shared_memory() const;

 private:
  [[nodiscard]] std::size_t misalignment(Place place) const;
  [[nodiscard]] Window cut(Place place, std::size_t bytes, std::size_t lead) const;

  const DeviceContext& owner_;
  const bool is_usm_;
  const std::size_t alignment_;
};

}  // namespace stoker::backend::opencl
