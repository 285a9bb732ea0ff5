#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

namespace stoker::backend::cuda {

/// A device's primary context, which lives as long as the process.
struct Site {
  CUcontext context;
  std::string name;
  int architecture;
  int max_shared_bytes;
};

[[noreturn]] void fail(CUresult result, std::string_view call, std::string_view device);

inline void check(CUresult result, std::string_view call, std::string_view device) {
  if (result != CUDA_SUCCESS) fail(result, call, device);
}

/// Makes a context current for a scope. The thread's own choice, or its lack of one, comes back
/// afterwards: the CUDA runtime takes its current device from there.
class Current {
 public:
  explicit Current(const Site& site) noexcept {
    CUcontext current = nullptr;
    cuCtxGetCurrent(&current);
    pushed_ = current != site.context && cuCtxPushCurrent(site.context) == CUDA_SUCCESS;
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (pushed_) cuCtxPopCurrent(nullptr);
  }

 private:
  bool pushed_;
};

}  // namespace stoker::backend::cuda
