// What NVRTC gives every program, for a host compiler. driver.cpp puts it before each translation.
// It includes no header, so that a build takes a fraction of a second.

#define __global__
#define __device__
#define __shared__ thread_local
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads)
#define memcpy __builtin_memcpy
#define memset __builtin_memset

using size_t = unsigned long;
extern "C" int printf(const char* format, ...);
extern "C" int fesetround(int mode);

struct Dimensions {
  unsigned x, y, z;
};

// driver.cpp has the same struct, and fills it in.
extern "C" {
struct {
  Dimensions item, group, group_size;
  void (*wait_for_group)();
  bool (*is_global)(const void*);
} host;
}

#define threadIdx host.item
#define blockIdx host.group
#define blockDim host.group_size

inline void __syncthreads() { host.wait_for_group(); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline bool __isGlobal(const void* place) { return host.is_global(place); }
inline bool __isShared(const void* place) { return !host.is_global(place); }
inline size_t __cvta_generic_to_shared(const void* place) { return (size_t)place; }

#define ONE(name)                                               \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define TWO(name)                                                           \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
// clang-format off
ONE(acos) ONE(acosh) ONE(asin) ONE(asinh) ONE(atan) ONE(atanh) ONE(cbrt) ONE(ceil) ONE(cos)
ONE(cosh) ONE(erf) ONE(erfc) ONE(exp) ONE(exp2) ONE(exp10) ONE(expm1) ONE(fabs) ONE(floor)
ONE(lgamma) ONE(log) ONE(log2) ONE(log10) ONE(log1p) ONE(logb) ONE(rint) ONE(round) ONE(sin)
ONE(sinh) ONE(sqrt) ONE(tan) ONE(tanh) ONE(tgamma) ONE(trunc)
TWO(atan2) TWO(copysign) TWO(fdim) TWO(fmax) TWO(fmin) TWO(fmod) TWO(hypot) TWO(nextafter) TWO(pow)
TWO(remainder)
    // clang-format on

    inline float fma(float a, float b, float c) {
  return __builtin_fmaf(a, b, c);
}
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float modf(float x, float* whole) { return __builtin_modff(x, whole); }
inline double modf(double x, double* whole) { return __builtin_modf(x, whole); }

#define GENERIC(Result, name, parameters, ...) \
  template <class T>                           \
  Result name parameters {                     \
    return __VA_ARGS__;                        \
  }
GENERIC(bool, isinf, (T x), __builtin_isinf(x))
GENERIC(bool, isnan, (T x), __builtin_isnan(x))
GENERIC(bool, isfinite, (T x), __builtin_isfinite(x))
GENERIC(int, ilogb, (T x), __builtin_ilogb(x))
GENERIC(T, ldexp, (T x, int power), __builtin_ldexp(x, power))
GENERIC(T, frexp, (T x, int* power), __builtin_frexp(x, power))
GENERIC(T, rsqrt, (T x), 1 / __builtin_sqrtl(x))

// The whole turns are taken off first, so that the zeros are exact.
template <class T>
T sinpi(T x) {
  const long double nearest = __builtin_rintl(x);
  if (x == nearest) return 0 * x;
  const long double sine = __builtin_sinl(3.14159265358979323846264L * (x - nearest));
  return __builtin_fmodl(nearest, 2) == 0 ? sine : -sine;
}
GENERIC(T, cospi, (T x), T(sinpi(0.5L - __builtin_fabsl(__builtin_remainderl(x, 2)))))

// clang-format off
#define ALIAS(name, plain) inline float name(float x) { return plain(x); }
ALIAS(__cosf, cos) ALIAS(__expf, exp) ALIAS(__exp10f, exp10) ALIAS(__logf, log)
ALIAS(__log2f, log2) ALIAS(__log10f, log10) ALIAS(__sinf, sin) ALIAS(__tanf, tan) ALIAS(cosf, cos)
ALIAS(exp2f, exp2) ALIAS(logf, log) ALIAS(log2f, log2) ALIAS(log10f, log10) ALIAS(rsqrtf, rsqrt)
ALIAS(sinf, sin) ALIAS(sqrtf, sqrt) ALIAS(tanf, tan)
    // clang-format on
    inline float __fdividef(float x, float y) {
  return x / y;
}
inline float __fdiv_rn(float x, float y) { return x / y; }
inline float __powf(float x, float y) { return pow(x, y); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }

// The values of <fenv.h> on x86-64.
enum { kToNearest = 0, kDownward = 0x400, kUpward = 0x800, kTowardZero = 0xc00 };

template <class To, class From>
To rounded(int mode, From from) {
  const volatile From source = from;
  fesetround(mode);
  const volatile To result = source;
  fesetround(kToNearest);
  return result;
}

#define CONVERSION(name, To, From)                                    \
  inline To name##_rz(From x) { return rounded<To>(kTowardZero, x); } \
  inline To name##_ru(From x) { return rounded<To>(kUpward, x); }     \
  inline To name##_rd(From x) { return rounded<To>(kDownward, x); }
CONVERSION(__double2float, float, double)
CONVERSION(__ll2float, float, long long)
CONVERSION(__ull2float, float, unsigned long long)
CONVERSION(__ll2double, double, long long)
CONVERSION(__ull2double, double, unsigned long long)

// The library makes these two with inline PTX. Mode is its __rounding.
template <class Half>
float __from_half(Half value) {
  return __builtin_bit_cast(_Float16, value);
}

template <int Mode, class T>
auto __to_half(T value) {
  constexpr int modes[] = {kToNearest, kToNearest, kTowardZero, kUpward, kDownward};
  return __builtin_bit_cast(unsigned short, rounded<_Float16>(modes[Mode], value));
}

// Only one item runs at a time.
#define ATOMIC(name, updated) \
  template <class T>          \
  T name(T* at, T value) {    \
    const T old = *at;        \
    *at = updated;            \
    return old;               \
  }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicExch, value)
ATOMIC(atomicAnd, old& value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)
GENERIC(T, atomicCAS, (T * at, T expected, T value), atomicExch(at, *at == expected ? value : *at))

namespace stoker {
alignas(128) thread_local char __dynamic_shared[256 * 1024];
}

template <class T>
T unpacked(const void* bytes) {
  T value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

// A braced list is evaluated from left to right.
template <class... Parameters>
void call_kernel(void (*kernel)(Parameters...), const void* const* arguments) {
  struct Call {
    Call(void (*function)(Parameters...), Parameters... values) { function(values...); }
  };
  Call{kernel, unpacked<Parameters>(*arguments++)...};
}
