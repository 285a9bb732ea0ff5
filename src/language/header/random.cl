// Counter-based random numbers. A seed names an endless series of each distribution, and a number
// of it is a function of the seed and its index alone. One call of Philox makes a block of the
// series: four numbers of 32 bits, or two of 64.
//
// The bits are the same on every device. They stay so only while this file keeps three rules:
//
// - It computes with integers, conversions, products and `fma`, which every device rounds
//   correctly. A driver's division, square root, logarithm and sine are its own.
// - No rounded product meets a `+` or a `-`, because a compiler may or may not fuse the two. That
//   holds for results too, which the caller may add to.
// - No value is a denormal, which a device may flush to zero.
//
// Users store seeds in place of data, so no change here may alter a number.

// A loop that calls a function is not vectorised.
#define __STOKER_INLINE static inline __attribute__((always_inline))

// The third word of a counter. Distributions share no bits, even under one seed.
#define __STOKER_UNIFORM_FLOAT 0
#define __STOKER_UNIFORM_DOUBLE 1
#define __STOKER_NORMAL_FLOAT 2
#define __STOKER_NORMAL_DOUBLE 3
#define __STOKER_INTEGER_UINT 4
#define __STOKER_INTEGER_ULONG 5

// The low and the high half. From plain C, NVIDIA's compiler widens all of Philox to 64 bits, which
// takes more instructions.
__STOKER_INLINE uint2 __stoker_random_product(uint a, uint b) {
#if __STOKER_PTX
  uint low, high;
  asm("{ .reg .u64 whole; mul.wide.u32 whole, %2, %3; mov.b64 {%0, %1}, whole; }"
      : "=r"(low), "=r"(high)
      : "r"(a), "r"(b));
  return (uint2)(low, high);
#else
  const ulong whole = (ulong)a * b;
  return (uint2)((uint)whole, (uint)(whole >> 32));
#endif
}

// Philox4x32-10, of Salmon, Moraes, Dror and Shaw. It is written in scalars, because a CPU's
// compiler can then run neighbouring blocks in the lanes of its vectors.
__STOKER_INLINE uint4 stoker_random_philox(uint4 counter, uint2 key) {
  uint a = counter.x, b = counter.y, c = counter.z, d = counter.w;
#pragma unroll
  for (uint step = 0; step < 10; ++step) {
    const uint2 from_a = __stoker_random_product(a, 0xD2511F53U);
    const uint2 from_c = __stoker_random_product(c, 0xCD9E8D57U);
    a = from_c.y ^ b ^ (key.x + step * 0x9E3779B9U);
    b = from_c.x;
    c = from_a.y ^ d ^ (key.y + step * 0xBB67AE85U);
    d = from_a.x;
  }
  return (uint4)(a, b, c, d);
}

__STOKER_INLINE uint4 __stoker_random_words(ulong seed, ulong block, uint series, uint attempt) {
  return stoker_random_philox((uint4)((uint)block, (uint)(block >> 32), series, attempt),
                              (uint2)((uint)seed, (uint)(seed >> 32)));
}

__STOKER_INLINE ulong __stoker_random_join(uint low, uint high) { return (ulong)high << 32 | low; }

#define __STOKER_OF_TWO(block, index) (index & 1 ? block.y : block.x)
#define __STOKER_OF_FOUR(block, index) \
  (index & 2 ? (index & 1 ? block.w : block.z) : __STOKER_OF_TWO(block, index))

// Uniform numbers: the multiples of 2^-24 or of 2^-53 in [0, 1). Their products are exact.

__STOKER_INLINE float __stoker_random_unit_float(uint bits) { return (int)(bits >> 8) * 0x1p-24f; }

__STOKER_INLINE float4 stoker_random_uniform_float4(ulong seed, ulong block) {
  const uint4 words = __stoker_random_words(seed, block, __STOKER_UNIFORM_FLOAT, 0);
  return (float4)(__stoker_random_unit_float(words.x), __stoker_random_unit_float(words.y),
                  __stoker_random_unit_float(words.z), __stoker_random_unit_float(words.w));
}

__STOKER_INLINE float stoker_random_uniform_float(ulong seed, ulong index) {
  const float4 block = stoker_random_uniform_float4(seed, index / 4);
  return __STOKER_OF_FOUR(block, index);
}

#ifdef cl_khr_fp64
__STOKER_INLINE double __stoker_random_unit_double(uint low, uint high) {
  return (long)(__stoker_random_join(low, high) >> 11) * 0x1p-53;
}

__STOKER_INLINE double2 stoker_random_uniform_double2(ulong seed, ulong block) {
  const uint4 words = __stoker_random_words(seed, block, __STOKER_UNIFORM_DOUBLE, 0);
  return (double2)(__stoker_random_unit_double(words.x, words.y),
                   __stoker_random_unit_double(words.z, words.w));
}

__STOKER_INLINE double stoker_random_uniform_double(ulong seed, ulong index) {
  const double2 block = stoker_random_uniform_double2(seed, index / 2);
  return __STOKER_OF_TWO(block, index);
}
#endif

// Normal numbers, by Box and Muller: the two coordinates of a point at the distance sqrt(-2 ln u)
// from the origin and at the angle 2 pi v. Each of u and v is a word with its last bit set, over
// 2^32 or 2^64. Both are reduced as integers, so the numbers near zero keep their precision.
//
// The polynomials interpolate at Chebyshev's nodes. With f in [sqrt(1/2) - 1, sqrt(2) - 1] and t in
// [-1/2, 1/2], they give -2 ln(1 + f) / f from f, and sin(pi t / 2) / t and cos(pi t / 2) from t^2.

__STOKER_INLINE float __stoker_random_log_float(float f) {
  float sum = fma(0.15347283f, f, -0.25445345f);
  sum = fma(fma(fma(sum, f, 0.2625511f), f, -0.2840971f), f, 0.3325329f);
  sum = fma(fma(fma(sum, f, -0.40002468f), f, 0.5000156f), f, -0.6666666f);
  return fma(fma(sum, f, 0.99999994f), f, -2.0f);
}

__STOKER_INLINE float __stoker_random_sine_float(float z) {
  return fma(fma(fma(-0.004602149f, z, 0.07968022f), z, -0.6459635f), z, 1.5707964f);
}

__STOKER_INLINE float __stoker_random_cosine_float(float z) {
  const float sum = fma(fma(0.0009067399f, z, -0.020861529f), z, 0.2536694f);
  return fma(fma(sum, z, -1.2337005f), z, 1.0f);
}

#ifdef cl_khr_fp64
__STOKER_INLINE double __stoker_random_log_double(double f) {
  double sum = fma(0.04865234983642882, f, -0.11295628147077554);
  sum = fma(fma(sum, f, 0.12414992077587904), f, -0.10816276350600723);
  sum = fma(fma(sum, f, 0.10698477994650685), f, -0.11650140477292605);
  sum = fma(fma(sum, f, 0.12533742282057825), f, -0.13347492870330924);
  sum = fma(fma(sum, f, 0.14284356289862732), f, -0.15383692502990243);
  sum = fma(fma(sum, f, 0.16666683719210243), f, -0.1818185303905847);
  sum = fma(fma(sum, f, 0.20000000587296102), f, -0.2222222145992688);
  sum = fma(fma(sum, f, 0.24999999976459264), f, -0.28571428580452785);
  sum = fma(fma(sum, f, 0.33333333333618304), f, -0.3999999999995107);
  sum = fma(fma(sum, f, 0.4999999999999887), f, -0.6666666666666674);
  return fma(fma(sum, f, 1.0), f, -2.0);
}

__STOKER_INLINE double __stoker_random_sine_double(double z) {
  double sum = fma(fma(5.633933781537854e-08, z, -3.59864335298231e-06), z, 0.0001604411507421909);
  sum = fma(fma(sum, z, -0.004681754132340976), z, 0.07969262624604301);
  return fma(fma(sum, z, -0.6459640975062443), z, 1.5707963267948966);
}

__STOKER_INLINE double __stoker_random_cosine_double(double z) {
  double sum = fma(-6.329396344967424e-09, z, 4.710678405505227e-07);
  sum = fma(fma(sum, z, -2.5202039028029178e-05), z, 0.0009192602745468447);
  sum = fma(fma(sum, z, -0.020863480763340773), z, 0.2536695079010478);
  return fma(fma(sum, z, -1.2337005501361697), z, 1.0);
}
#endif

// `unit` is the last place of a word as a fraction. `root_guess` less half the bits of x is within
// 4% of 1 / sqrt(x), and each of the `root_steps`, which are Goldschmidt's, squares that error.
#define __STOKER_BOX_MULLER(T, Bits, Signed, width, unit, two_ln_2, root_guess, root_steps)       \
  __STOKER_INLINE T __stoker_random_root_##T(T x) {                                               \
    const T inverse = as_##T(root_guess - (as_##Bits(x) >> 1));                                   \
    T root = x * inverse;                                                                         \
    T half_inverse = (T)0.5f * inverse;                                                           \
    _Pragma("unroll") for (uint step = 0; step < root_steps; ++step) {                            \
      const T error = fma(-root, half_inverse, (T)0.5f);                                          \
      root = fma(root, error, root);                                                              \
      half_inverse = fma(half_inverse, error, half_inverse);                                      \
    }                                                                                             \
    return fma(fma(-root, root, x), half_inverse, root);                                          \
  }                                                                                               \
                                                                                                  \
  /* u is (1 + f) / 2^doublings. The 1 is shifted out of the word, and leaves f with its sign. */ \
  __STOKER_INLINE T __stoker_random_radius_##T(Bits u) {                                          \
    const Bits zeros = clz(u);                                                                    \
    const Bits leading = u << zeros;                                                              \
    const Bits is_below_root_half = leading < (Bits)(0xB504F333F9DE6484UL >> (64 - width));       \
    const T f = (Signed)(leading << is_below_root_half) * unit;                                   \
    const T doublings = (int)(zeros + is_below_root_half);                                        \
    return __stoker_random_root_##T(fma(f, __stoker_random_log_##T(f), doublings * two_ln_2));    \
  }                                                                                               \
                                                                                                  \
  /* The angle is the nearest whole number of quarter turns, and t of one more. */                \
  __STOKER_INLINE T##2 __stoker_random_point_##T(Bits first, Bits second) {                       \
    const T radius = __stoker_random_radius_##T(first | 1);                                       \
    const Bits v = second | 1;                                                                    \
    const Bits quarters = (v + ((Bits)1 << (width - 3))) >> (width - 2);                          \
    const T t = (Signed)(v << 2) * unit;                                                          \
    const T sine = t * __stoker_random_sine_##T(t * t);                                           \
    const T cosine = __stoker_random_cosine_##T(t * t);                                           \
    const T x = quarters & 1 ? -sine : cosine;                                                    \
    const T y = quarters & 1 ? cosine : sine;                                                     \
    const T reach = quarters & 2 ? -radius : radius;                                              \
    /* A plain product could be fused with the caller's next sum. */                              \
    return (T##2)(fma(reach, x, (T)0), fma(reach, y, (T)0));                                      \
  }

__STOKER_BOX_MULLER(float, uint, int, 32, 0x1p-32f, 1.3862944f, 0x5F376000U, 2)

__STOKER_INLINE float4 stoker_random_normal_float4(ulong seed, ulong block) {
  const uint4 words = __stoker_random_words(seed, block, __STOKER_NORMAL_FLOAT, 0);
  const float2 first = __stoker_random_point_float(words.x, words.y);
  const float2 second = __stoker_random_point_float(words.z, words.w);
  return (float4)(first.x, first.y, second.x, second.y);
}

__STOKER_INLINE float stoker_random_normal_float(ulong seed, ulong index) {
  const uint4 words = __stoker_random_words(seed, index / 4, __STOKER_NORMAL_FLOAT, 0);
  const float2 point =
      __stoker_random_point_float(index & 2 ? words.z : words.x, index & 2 ? words.w : words.y);
  return __STOKER_OF_TWO(point, index);
}

#ifdef cl_khr_fp64
__STOKER_BOX_MULLER(double, ulong, long, 64, 0x1p-64, 1.3862943611198906, 0x5FE6EC0000000000UL, 3)

__STOKER_INLINE double2 stoker_random_normal_double2(ulong seed, ulong block) {
  const uint4 words = __stoker_random_words(seed, block, __STOKER_NORMAL_DOUBLE, 0);
  return __stoker_random_point_double(__stoker_random_join(words.x, words.y),
                                      __stoker_random_join(words.z, words.w));
}

__STOKER_INLINE double stoker_random_normal_double(ulong seed, ulong index) {
  const double2 block = stoker_random_normal_double2(seed, index / 2);
  return __STOKER_OF_TWO(block, index);
}
#endif

// Integers below a bound, by Lemire's method: the high half of a word times the bound. A word is
// unfair if the low half is below 2^32 or 2^64 modulo the bound. It is then replaced by the word at
// its place in the block's next attempt, so no other number of the series moves. A bound of 0
// stands for 2^32 or 2^64.

__STOKER_INLINE uint4 stoker_random_integer_uint4(ulong seed, ulong block, uint bound) {
  uint4 words = __stoker_random_words(seed, block, __STOKER_INTEGER_UINT, 0);
  if (bound == 0) return words;
  // The division is slow, and a low half that is not below the bound needs none.
  if (any(words * bound < bound)) {
    const uint unfair = -bound % bound;
    for (uint attempt = 1; any(words * bound < unfair); ++attempt) {
      const uint4 next = __stoker_random_words(seed, block, __STOKER_INTEGER_UINT, attempt);
      words = select(words, next, words * bound < unfair);
    }
  }
  return mul_hi(words, (uint4)bound);
}

__STOKER_INLINE uint stoker_random_integer_uint(ulong seed, ulong index, uint bound) {
  const uint4 block = stoker_random_integer_uint4(seed, index / 4, bound);
  return __STOKER_OF_FOUR(block, index);
}

__STOKER_INLINE ulong2 __stoker_random_wide_words(ulong seed, ulong block, uint attempt) {
  const uint4 words = __stoker_random_words(seed, block, __STOKER_INTEGER_ULONG, attempt);
  return (ulong2)(__stoker_random_join(words.x, words.y), __stoker_random_join(words.z, words.w));
}

__STOKER_INLINE ulong2 stoker_random_integer_ulong2(ulong seed, ulong block, ulong bound) {
  ulong2 words = __stoker_random_wide_words(seed, block, 0);
  if (bound == 0) return words;
  if (any(words * bound < bound)) {
    const ulong unfair = -bound % bound;
    for (uint attempt = 1; any(words * bound < unfair); ++attempt) {
      const ulong2 next = __stoker_random_wide_words(seed, block, attempt);
      words = select(words, next, words * bound < unfair);
    }
  }
  return mul_hi(words, (ulong2)bound);
}

__STOKER_INLINE ulong stoker_random_integer_ulong(ulong seed, ulong index, ulong bound) {
  const ulong2 block = stoker_random_integer_ulong2(seed, index / 2, bound);
  return __STOKER_OF_TWO(block, index);
}
