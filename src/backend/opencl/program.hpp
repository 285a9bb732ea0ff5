#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "backend/backend.hpp"
#include "backend/opencl/api.hpp"

namespace stoker::backend::opencl {

/// A device and context that live as long as the process.
struct DeviceContext {
  cl_context context;
  cl_device_id device;
  std::string name;
  /// On rusticl, clFinish can return before commands that another thread has flushed have run.
  bool finish_is_unreliable = false;
  /// PoCL before 7.0 aborts if it is asked for a program's binary while a kernel of that program
  /// runs that has a required group. It then takes the new code for that of the running kernel.
  bool binary_disturbs_launches = false;
  /// PoCL 5.0 aborts on `wait_group_events` in OpenCL C 1.2, for which its library has no overload.
  /// On a CPU its copies are done at once, so the wait is a barrier, and Stoker brings its own.
  bool needs_own_group_wait = false;
  /// Mesa 24.0's rusticl crashes on a barrier in a function that it has not inlined, and takes
  /// `inline` as no more than a hint.
  bool must_inline = false;
  std::atomic<std::size_t> releases{0};  ///< of slabs; a new one can take a released one's handle
};

std::string compiler_options(const Compilation& compilation);

/// An OpenCL program built for one device.
class Program {
 public:
  Program(const DeviceContext& owner, const Compilation& compilation);
  Program(const DeviceContext& owner, std::string_view binary);

  [[nodiscard]] cl_program get() const { return program_.get(); }
  [[nodiscard]] OwnedKernel kernel(const std::string& symbol) const;
  [[nodiscard]] KernelLimits limits(cl_kernel kernel) const;
  [[nodiscard]] std::string binary() const;
  [[nodiscard]] std::string declarations() const;

 private:
  void build(const std::string& options);

  const DeviceContext& owner_;
  OwnedProgram program_;
  std::string early_binary_;  ///< only where `binary_disturbs_launches` calls for it
};

}  // namespace stoker::backend::opencl
