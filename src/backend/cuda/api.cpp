#include "backend/cuda/api.hpp"

#include <fmt/format.h>

#include "stoker/error.hpp"

namespace stoker::backend::cuda {

void fail(CUresult result, std::string_view call, std::string_view device) {
  const char* name = "an unknown error";
  const char* meaning = "";
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &meaning);
  const std::string what =
      fmt::format("{} failed on {} with {} ({})", call, device, name == nullptr ? "an error" : name,
                  meaning == nullptr ? "" : meaning);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(what);
  if (result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
    throw InvalidArgument(what + "; try a smaller group");
  const bool is_fault =
      result == CUDA_ERROR_ILLEGAL_ADDRESS ||
      (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
  if (!is_fault) throw DeviceError(what);
  throw DeviceError(what +
                    "; a kernel faulted, and the device is unusable until the process ends. "
                    "STOKER_POOL=passthrough under compute-sanitizer finds the access");
}

}  // namespace stoker::backend::cuda
