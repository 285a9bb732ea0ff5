// convert_type, with saturation and rounding modes, and the loads and stores of half.

enum __rounding { __usual, __rte, __rtz, __rtp, __rtn };

// Picks one of four CUDA intrinsics whose names end in their rounding.
#define __ROUNDED(intrinsic, x) \
  (Mode == __rtz ? intrinsic##_rz(x) : Mode == __rtp ? intrinsic##_ru(x) : intrinsic##_rd(x))

template <class To, __rounding Mode, class From>
To __to_real(From x) {
  constexpr bool exact = __is_real<From> ? sizeof(From) <= sizeof(To) : sizeof(From) < sizeof(To);
  if constexpr (exact || Mode == __usual || Mode == __rte) {
    return To(x);
  } else if constexpr (__is_real<From>) {
    return __ROUNDED(__double2float, x);
  } else if constexpr (sizeof(To) == 4) {
    return __has_sign<From> ? __ROUNDED(__ll2float, x) : __ROUNDED(__ull2float, x);
  } else {
    return __has_sign<From> ? __ROUNDED(__ll2double, x) : __ROUNDED(__ull2double, x);
  }
}

template <class To, bool Saturate, __rounding Mode, class From>
To __to_integer(From x) {
  if constexpr (__is_real<From>) {
    if (Mode == __rte) x = ::rint(x);
    if (Mode == __rtp) x = ::ceil(x);
    if (Mode == __rtn) x = ::floor(x);
    if (Saturate && x != x) return 0;
    if (Saturate && x <= From(__lowest<To>)) return __lowest<To>;
    if (Saturate && x >= From(__highest<To>)) return __highest<To>;
  } else if constexpr (Saturate) {
    if (x < From(0)) return long(x) < long(__lowest<To>) ? __lowest<To> : To(x);
    if (ulong(x) > ulong(__highest<To>)) return __highest<To>;
  }
  return To(x);
}

template <class To, bool Saturate, __rounding Mode, class From>
auto __convert(From from) {
  using Lane = __if<__is_vector<From>, __element<From>, decltype(+__element<From>())>;
  return __map(
      [](Lane x) {
        if constexpr (__is_real<To>) {
          return __to_real<To, Mode>(x);
        } else {
          return __to_integer<To, Saturate, Mode>(x);
        }
      },
      from);
}

inline float __from_half(half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

#define __NARROW(rounding)                                                    \
  if constexpr (sizeof(T) == 8) {                                             \
    asm("cvt." rounding ".f16.f64 %0, %1;" : "=h"(result.bits) : "d"(value)); \
  } else {                                                                    \
    asm("cvt." rounding ".f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value)); \
  }

template <__rounding Mode, class T>
half __to_half(T value) {
  half result;
  if constexpr (Mode == __rtz) {
    __NARROW("rz")
  } else if constexpr (Mode == __rtp) {
    __NARROW("rp")
  } else if constexpr (Mode == __rtn) {
    __NARROW("rm")
  } else {
    __NARROW("rn")
  }
  return result;
}

template <int N, int Stride, __rounding>
auto __load_half(size_t offset, const half* from) {
  if constexpr (N == 1) {
    return __from_half(from[offset]);
  } else {
    __vector<float, N> result;
#pragma unroll
    for (int i = 0; i < N; ++i) result.__at[i] = __from_half(from[offset * Stride + i]);
    return result;
  }
}

template <int N, int Stride, __rounding Mode, class V>
void __store_half(V value, size_t offset, half* to) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    to[offset * Stride + i] = __to_half<Mode>(__real<__element<V>>(__lane(value, i)));
  }
}
