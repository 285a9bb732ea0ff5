#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

/// Shared by the OpenCL and SYCL back ends. Only calls of OpenCL 1.2 are made.
namespace stoker::backend::opencl {

[[noreturn]] void fail(cl_int status, std::string_view call, std::string_view device);

inline void check(cl_int status, std::string_view call, std::string_view device) {
  if (status != CL_SUCCESS) fail(status, call, device);
}

template <auto Release>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    Release(handle);
  }
};

template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using OwnedProgram = Owned<cl_program, clReleaseProgram>;
using OwnedKernel = Owned<cl_kernel, clReleaseKernel>;

/// The answer of a clGet...Info call, or zero if the driver has none.
template <class T, class Query, class... Keys>
T query(Query get, Keys... keys) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t bytes = 0;
    if (get(keys..., 0, nullptr, &bytes) != CL_SUCCESS) return {};
    value.resize(bytes);
    get(keys..., bytes, value.data(), nullptr);
    return value.c_str();  // NOLINT(readability-redundant-string-cstr): up to the first NUL
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles
    return get(keys..., sizeof(T), &value, nullptr) == CL_SUCCESS ? value : T{};
  }
}

}  // namespace stoker::backend::opencl
