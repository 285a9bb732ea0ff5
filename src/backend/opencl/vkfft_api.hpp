#pragma once

/// VkFFT is one header of source. This includes it with four of the functions that it calls
/// replaced, since it has no settings for what they change.

#include <algorithm>
#include <array>
#include <cinttypes>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "backend/opencl/api.hpp"

namespace stoker::backend::opencl {

constexpr cl_ulong kVkfftLocalBytes = 32768;
constexpr std::size_t kVkfftGroupSize = 256;

/// VkFFT writes other kernels for each vendor and each amount of local memory. Every device is
/// shown to it as the same modest one, so that every device runs the kernels that have been tested.
/// Its own settings cannot do that: it makes the tables for a length with a large prime factor
/// without them, and then gives wrong results.
inline cl_int modest_device_info(cl_device_id device, cl_device_info key, std::size_t bytes,
                                 void* value, std::size_t* true_bytes) {
  const cl_int status = clGetDeviceInfo(device, key, bytes, value, true_bytes);
  if (status != CL_SUCCESS) return status;
  const auto limit = [&]<class T>(T most) {
    T* answers = static_cast<T*>(value);
    for (std::size_t at = 0; at < bytes / sizeof(T); ++at)
      answers[at] = std::min(answers[at], most);
  };
  if (key == CL_DEVICE_VENDOR_ID) limit(cl_uint{0});
  if (key == CL_DEVICE_LOCAL_MEM_SIZE) limit(kVkfftLocalBytes);
  if (key == CL_DEVICE_MAX_WORK_GROUP_SIZE || key == CL_DEVICE_MAX_WORK_ITEM_SIZES)
    limit(kVkfftGroupSize);
  return status;
}

/// Intel's CPU driver miscompiles some of VkFFT's kernels when it runs several items in one vector,
/// as that for 2,346 doubles. Those that were timed are faster without that, too.
inline cl_program create_unvectorised_program(cl_context context, cl_uint /*count*/,
                                              const char** source, const std::size_t* /*length*/,
                                              cl_int* status) {
  std::array<const char*, 2> parts{
      "#ifdef cl_intel_vec_len_hint\n"
      "#pragma OPENCL EXTENSION cl_intel_vec_len_hint : enable\n"
      "#define VkFFT_main __attribute__((intel_vec_len_hint(1))) VkFFT_main\n"
      "#endif\n",
      *source};
  return clCreateProgramWithSource(context, parts.size(), parts.data(), nullptr, status);
}

/// VkFFT sets the whole process's locale to write numbers, and then fails to put it back.
/// NumbersInC does that job for one thread.
inline char* leave_locale(int /*category*/, const char* /*name*/) { return nullptr; }

class NumbersInC {
 public:
  NumbersInC() : plain_(::newlocale(LC_ALL_MASK, "C", nullptr)), earlier_(::uselocale(plain_)) {}
  NumbersInC(const NumbersInC&) = delete;
  NumbersInC& operator=(const NumbersInC&) = delete;
  ~NumbersInC() {
    ::uselocale(earlier_);
    ::freelocale(plain_);
  }

 private:
  locale_t plain_;
  locale_t earlier_;
};

/// VkFFT prints a kernel that fails to build to standard output, which is the program's.
template <class... Values>
void print_nothing(const Values&... /*values*/) {}

}  // namespace stoker::backend::opencl

#define VKFFT_BACKEND 3
#define clGetDeviceInfo stoker::backend::opencl::modest_device_info
#define clCreateProgramWithSource stoker::backend::opencl::create_unvectorised_program
#define setlocale stoker::backend::opencl::leave_locale
#undef printf
#define printf stoker::backend::opencl::print_nothing
#include <vkFFT.h>
#undef printf
#undef setlocale
#undef clCreateProgramWithSource
#undef clGetDeviceInfo
