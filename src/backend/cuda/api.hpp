#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

// Later toolkits give this name to a function that drivers have only from CUDA 12.8 on, and the
// plug-in would not load beside an earlier one.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
extern "C" CUresult CUDAAPI cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);
#endif

namespace stoker::backend::cuda {

/// A device's primary context, which lives as long as the process.
struct DeviceContext {
  CUcontext context;
  std::string name;
  int architecture;
  int max_shared_bytes;
  bool is_first_device;
};

[[noreturn]] void fail(CUresult result, std::string_view call, std::string_view device);

inline void check(CUresult result, std::string_view call, std::string_view device) {
  if (result != CUDA_SUCCESS) fail(result, call, device);
}

/// Makes a context current for a scope. The thread's own choice comes back afterwards, since the
/// CUDA runtime takes its current device from there. To the runtime no choice means the first
/// device, so that one's context may stay.
class Current {
 public:
  explicit Current(const DeviceContext& owner) noexcept {
    CUcontext current = nullptr;
    cuCtxGetCurrent(&current);
    if (current == nullptr && owner.is_first_device) {
      cuCtxSetCurrent(owner.context);
    } else if (current != owner.context) {
      pushed_ = cuCtxPushCurrent(owner.context) == CUDA_SUCCESS;
    }
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (pushed_) cuCtxPopCurrent(nullptr);
  }

 private:
  bool pushed_ = false;
};

/// While any thread captures a stream in the default mode, the driver refuses allocations and waits
/// on every thread, and spoils that capture. Within this scope it trusts the caller instead: such
/// calls of Stoker's are never work that the graph should repeat.
class OutsideCapture {
 public:
  OutsideCapture() noexcept { cuThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Both, for the calls that set something up or release it.
struct Setup {
  explicit Setup(const DeviceContext& owner) noexcept : current(owner) {}

  Current current;
  OutsideCapture outside_capture;
};

}  // namespace stoker::backend::cuda
