#include <cufft.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backend/cuda/libraries.hpp"
#include "backend/cuda/toolkit_library.hpp"

namespace stoker::backend::cuda {
namespace {

struct Cufft {
  explicit Cufft(const DeviceContext& its_owner)
      : owner(its_owner), library(its_owner, "cufft", 11, 12) {}

  void check(cufftResult result, std::string_view call) const {
    if (result == CUFFT_SUCCESS) return;
    const std::string what = fmt::format("{} failed on {} with cuFFT's error {}", call, owner.name,
                                         static_cast<int>(result));
    if (result == CUFFT_ALLOC_FAILED)
      throw OutOfMemory(what + ": there is no room for its tables; trim the pool");
    if (result == CUFFT_INVALID_SIZE) throw InvalidArgument(what + ": it has no plan of this size");
    throw DeviceError(what);
  }

  const DeviceContext& owner;
  const ToolkitLibrary library;
  STOKER_FUNCTION_OF(library, cufftCreate);
  STOKER_FUNCTION_OF(library, cufftDestroy);
  STOKER_FUNCTION_OF(library, cufftSetAutoAllocation);
  STOKER_FUNCTION_OF(library, cufftMakePlanMany64);
  STOKER_FUNCTION_OF(library, cufftSetStream);
  STOKER_FUNCTION_OF(library, cufftSetWorkArea);
  STOKER_FUNCTION_OF(library, cufftExecC2C);
  STOKER_FUNCTION_OF(library, cufftExecR2C);
  STOKER_FUNCTION_OF(library, cufftExecC2R);
  STOKER_FUNCTION_OF(library, cufftExecZ2Z);
  STOKER_FUNCTION_OF(library, cufftExecD2Z);
  STOKER_FUNCTION_OF(library, cufftExecZ2D);
};

cufftType transform_type(const Transform& transform) {
  const bool is_double = transform.type == NumberType::float64;
  if (!transform.is_real) return is_double ? CUFFT_Z2Z : CUFFT_C2C;
  if (transform.is_inverse) return is_double ? CUFFT_Z2D : CUFFT_C2R;
  return is_double ? CUFFT_D2Z : CUFFT_R2C;
}

class CufftPlan : public TransformPlan {
 public:
  CufftPlan(const Cufft& api, const Transform& transform)
      : api_(api),
        type_(transform_type(transform)),
        direction_(transform.is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD) {
    const Setup setup(api_.owner);
    api_.check(api_.cufftCreate(&handle_), "cufftCreate");
    try {
      api_.check(api_.cufftSetAutoAllocation(handle_, 0), "cufftSetAutoAllocation");
      std::array<long long, 3> lengths{};
      std::ranges::copy(transform.lengths, lengths.begin());
      // Without embeddings the data is dense, and cuFFT ignores the strides and the distances.
      api_.check(
          api_.cufftMakePlanMany64(handle_, static_cast<int>(transform.rank), lengths.data(),
                                   nullptr, 1, 1, nullptr, 1, 1, type_,
                                   static_cast<long long>(transform.batch), &workspace_bytes),
          "cufftMakePlanMany64");
    } catch (...) {
      api_.cufftDestroy(handle_);
      throw;
    }
  }
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() override {
    const Setup setup(api_.owner);
    api_.cufftDestroy(handle_);
  }

  void run(void* native, Place input, Place output, Place workspace) override {
    const std::lock_guard lock(mutex_);
    api_.check(api_.cufftSetStream(handle_, static_cast<cudaStream_t>(native)), "cufftSetStream");
    if (workspace_bytes != 0)
      api_.check(api_.cufftSetWorkArea(handle_, workspace.address()), "cufftSetWorkArea");
    api_.check(execute(input.address(), output.address()), "a transform");
  }

 private:
  [[nodiscard]] cufftResult execute(void* input, void* output) const {
    const auto call = [&]<class From, class To, class... Direction>(
                          cufftResult (*function)(cufftHandle, From*, To*, Direction...),
                          Direction... direction) {
      return function(handle_, static_cast<From*>(input), static_cast<To*>(output), direction...);
    };
    if (type_ == CUFFT_C2C) return call(api_.cufftExecC2C, direction_);
    if (type_ == CUFFT_Z2Z) return call(api_.cufftExecZ2Z, direction_);
    if (type_ == CUFFT_R2C) return call(api_.cufftExecR2C);
    if (type_ == CUFFT_D2Z) return call(api_.cufftExecD2Z);
    return type_ == CUFFT_C2R ? call(api_.cufftExecC2R) : call(api_.cufftExecZ2D);
  }

  const Cufft& api_;
  const cufftType type_;
  const int direction_;
  /// The handle holds a call's stream and workspace until that call is submitted.
  std::mutex mutex_;
  cufftHandle handle_ = 0;
};

class CufftTransforms : public Transforms {
 public:
  explicit CufftTransforms(const DeviceContext& owner) : api_(owner) {}

  std::unique_ptr<TransformPlan> plan(const Transform& transform) override {
    return std::make_unique<CufftPlan>(api_, transform);
  }

 private:
  const Cufft api_;
};

}  // namespace

std::unique_ptr<Transforms> make_cufft_transforms(const DeviceContext& owner) {
  return std::make_unique<CufftTransforms>(owner);
}

}  // namespace stoker::backend::cuda
