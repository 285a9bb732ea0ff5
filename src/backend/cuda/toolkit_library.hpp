#pragma once

#include <string>
#include <string_view>

#include "backend/cuda/api.hpp"

namespace stoker::backend::cuda {

/// One of NVIDIA's libraries, loaded for good. It is of the newest major release of CUDA that is
/// installed and that can serve the driver and the GPU, whichever toolkit Stoker was built with.
class ToolkitLibrary {
 public:
  /// `name` is as in libNAME.so, and the numbers follow that in CUDA 12 and in CUDA 13. Throws
  /// Error with the remedy.
  ToolkitLibrary(const DeviceContext& owner, std::string_view name, int in_cuda_12, int in_cuda_13);

  template <class Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  [[nodiscard]] void* address_of(const char* symbol) const;

  void* handle_ = nullptr;
};

/// Declares a member that is the function NAME of `library`, with the type that its header gives.
#define STOKER_FUNCTION_OF(library, NAME) \
  decltype(::NAME)* const NAME = (library).find<decltype(::NAME)>(#NAME)

}  // namespace stoker::backend::cuda
