#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "compile/job.hpp"
#include "device/device_state.hpp"
#include "tune/group_tuner.hpp"

namespace stoker::detail {

/// A kernel that is ready to launch.
struct ResolvedKernel {
  ResolvedKernel(const language::Signature& its_signature,
                 std::unique_ptr<backend::Kernel> its_kernel, const DeviceInfo& device,
                 tune::Key key)
      : signature(its_signature),
        kernel(std::move(its_kernel)),
        tuner(device, kernel->limits.max_group_size, std::move(key)) {}

  const language::Signature& signature;
  const std::unique_ptr<backend::Kernel> kernel;
  tune::GroupTuner tuner;
};

class KernelState {
 public:
  KernelState(ProgramState& its_program, std::string its_name)
      : program(its_program), name(std::move(its_name)) {}

  /// Waits for the build the first time. Throws if it failed, or has no such kernel.
  ResolvedKernel& resolve() {
    if (!ready_.load(std::memory_order_acquire)) resolve_slowly();
    return *resolved_;
  }

  ProgramState& program;
  const std::string name;

 private:
  void resolve_slowly();

  std::atomic<bool> ready_{false};
  std::mutex mutex_;
  std::unique_ptr<ResolvedKernel> resolved_;
};

/// Owns its kernels; a handle to one of them keeps the whole program alive.
class ProgramState : public std::enable_shared_from_this<ProgramState> {
 public:
  ProgramState(DeviceState& its_device, compile::JobPointer its_job,
               std::filesystem::path its_folder)
      : device(its_device), job(std::move(its_job)), folder(std::move(its_folder)) {}

  /// Waits, and throws if the build failed. It also reports the build's fallbacks.
  [[nodiscard]] const compile::Built& built() const;
  std::shared_ptr<KernelState> kernel(std::string_view name);
  /// What its tuning results are stored by. Only once it is built.
  const std::string& fingerprint();

  DeviceState& device;
  const compile::JobPointer job;
  /// The working folder when it was requested, from which its relative paths start.
  const std::filesystem::path folder;

 private:
  std::mutex mutex_;
  std::map<std::string, KernelState, std::less<>> kernels_;
  std::once_flag fingerprint_once_;
  std::string fingerprint_;
};

/// As in `scale(global float* v, float by)`.
std::string describe(const language::Signature& signature);

}  // namespace stoker::detail
