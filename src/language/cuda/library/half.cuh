// The loads and stores of half.

// A host compiler that runs the tests brings its own two conversions.
#ifdef __CUDACC_RTC__
inline float __from_half(half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

#define __NARROW(rounding)                                             \
  if constexpr (sizeof(T) == 8) {                                      \
    asm("cvt." rounding ".f16.f64 %0, %1;" : "=h"(bits) : "d"(value)); \
  } else {                                                             \
    asm("cvt." rounding ".f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); \
  }

template <__rounding Mode, class T>
ushort __to_half(T value) {
  ushort bits;
  if constexpr (Mode == __rtz) {
    __NARROW("rz")
  } else if constexpr (Mode == __rtp) {
    __NARROW("rp")
  } else if constexpr (Mode == __rtn) {
    __NARROW("rm")
  } else {
    __NARROW("rn")
  }
  return bits;
}
#endif

template <class V, __rounding>
V vload_half(size_t offset, const half* from) {
  V result{};
  __EACH_LANE(V) __lane(result, i) = __from_half(from[offset * __shape<V>::lanes + i]);
  return result;
}

template <class, __rounding Mode, class V>
void vstore_half(V value, size_t offset, half* to) {
  __EACH_LANE(V) to[offset * __shape<V>::lanes + i].bits = __to_half<Mode>(__lane(value, i));
}

// In the aligned forms, three lanes take the room of four.
template <class V, __rounding Mode>
V vloada_half(size_t offset, const half* from) {
  return vload_half<V, Mode>(0, from + offset * (sizeof(V) / sizeof(__element<V>)));
}

template <class, __rounding Mode, class V>
void vstorea_half(V value, size_t offset, half* to) {
  vstore_half<void, Mode>(value, 0, to + offset * (sizeof(V) / sizeof(__element<V>)));
}
