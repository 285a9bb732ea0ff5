// CUDA C++ whose meaning only NVRTC's own preprocessor knows.
#include <cuda_fp16.h>

#if !defined(__CUDACC_VER_MAJOR__) || !__has_cpp_attribute(nodiscard)
#error "This needs NVRTC."
#endif

#if __CUDACC_VER_MAJOR__ >= 12
#define NUMBER float
#else
#define NUMBER int
#endif

extern "C" __global__ void by_version(int* out, NUMBER value) { *out = 2 * value; }

#ifdef __CUDACC_VER_MINOR__
__global__ void only_for_nvrtc(int* out, long long value) { *out = value; }
#endif

#define FIRST(first, ...) first __VA_OPT__(+0)

__global__ void literals(int* out) { *out = FIRST(1'000, 2) + sizeof R"x(/* ")({)x"; }
