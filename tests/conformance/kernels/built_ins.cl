#include "check.h"

SELF_TEST(integers) {
  const int one = 1 + zero;
  CHECK(abs(-INT_MAX * one) == 0x7fffffffU && abs_diff(-3 * one, 4) == 7);
  CHECK(add_sat(INT_MAX, one) == INT_MAX && sub_sat(1U, 2U * one) == 0);
  CHECK(add_sat((uchar)200, (uchar)(100 * one)) == 255 && sub_sat(LONG_MIN, (long)one) == LONG_MIN);
  CHECK(add_sat(ULONG_MAX, (ulong)one) == ULONG_MAX);
  CHECK(hadd(INT_MAX, INT_MAX * one) == INT_MAX && rhadd(1, 2 * one) == 2 &&
        hadd(-1, -2 * one) == -2);
  CHECK(clz(one) == 31 && clz((uchar)one) == 7 && clz((long)one) == 63 && clz(zero) == 32);
  CHECK(popcount(-one) == 32 && popcount((char)-one) == 8 && popcount(-1L * one) == 64);
  CHECK(mul_hi(0x40000000 * one, 8) == 2 && mul_hi(-1L * one, 2L) == -1 &&
        mul_hi(ULONG_MAX, 4UL * one) == 3);
  CHECK(mad_hi(0x40000000 * one, 8, 5) == 7 && mad_sat(INT_MAX, 2 * one, 1) == INT_MAX);
  CHECK(mad24(3 * one, -4, 5) == -7 && mul24(3U * one, 4U) == 12);
  CHECK(rotate(0x80000001U, 1U * one) == 3 && rotate((uchar)0x81, (uchar)(9 * one)) == 3 &&
        rotate(5, zero) == 5);
  CHECK(upsample((uchar)one, (uchar)2) == 258 && upsample(-one, 0U) == -0x100000000L);
  // wrong on Oclgrind:
  SAME(min((int2)(1, 5), 3 * one), (int2)(1, 3));
  // wrong on Oclgrind, NVIDIA:
  SAME(clamp((short4)(-5, 0, 5, 10), (short)0, (short)(6 * one)), (short4)(0, 0, 5, 6));
  CHECK(max(1U, UINT_MAX * one) == UINT_MAX);
}

SELF_TEST(shifts_wrap) {
  const int n = 33 + zero;
  CHECK(1 << n == 2 && 0x80U >> n == 0x40 && -8 >> n == -4 && 1L << n == 0x200000000L);
  CHECK((5U << zero | 5U >> (32 - zero)) == 5);
  CHECK(1 << n - 1 == 1 && 1 << n << 1 == 4);
  uchar byte = 3;
  byte <<= n;
  uint word = 8;
  word >>= n + 1;
  CHECK(byte == 6 && word == 2);
  SAME((uchar2)(1, 2) << (uchar2)(9, zero), (uchar2)(2, 2));
  int table[1 << 2 + 1];
  CHECK(sizeof(table) == 32);
}

SELF_TEST(geometry_and_common) {
  const float4 v = (float4)(1, 2, 2, 4) + zero;
  CHECK(dot(v, v) == 25 && dot(v.x, v.y) == 2);
  NEAR(length(v), 5);
  NEAR(length(v * 1e30f), 5e30f);
  NEAR(length(v * 1e-30f), 5e-30f);
  NEAR(distance(v.xyz, (float3)(0)), 3);
  NEAR(normalize(v).w, 0.8f);
  CHECK(fabs(fast_normalize(v).w - 0.8f) < 1e-3f && fabs(fast_length(v) - 5) < 1e-2f);
  // wrong on Intel:
  SAME(normalize((float2)(zero)), (float2)(0));
  SAME(cross((float4)(1, 0, 0, 9), (float4)(0, 1, 0, 9) + zero), (float4)(0, 0, 1, 0));
  SAME(mix(v, 3 * v, 0.5f), 2 * v);
  SAME(step(2.0f, v), (float4)(0, 1, 1, 1));
  SAME(smoothstep(1.0f, 3.0f, v), (float4)(0, 0.5f, 0.5f, 1));
  SAME(sign(v - 2), (float4)(-1, 0, 0, 1));
  SAME(clamp(v, 1.5f, 3.0f), (float4)(1.5f, 2, 2, 3));
  SAME(fmax(v, 3.0f), (float4)(3, 3, 3, 4));
  NEAR(degrees(M_PI_F + zero), 180);
  NEAR(radians(90.0f + zero), M_PI_2_F);
}

SELF_TEST(relations) {
  const float4 v = (float4)(NAN, INFINITY, -0.0f, 1.0f + zero);
  SAME(isnan(v), (int4)(-1, 0, 0, 0));
  SAME(isinf(v), (int4)(0, -1, 0, 0));
  SAME(isfinite(v), (int4)(0, 0, -1, -1));
  SAME(isnormal(v), (int4)(0, 0, 0, -1));
  SAME(signbit(v.yz), (int2)(0, -1));
  SAME(isgreater(v, (float4)(0)), (int4)(0, -1, 0, -1));
  SAME(isunordered(v, v), (int4)(-1, 0, 0, 0));
  CHECK(isnan(v.x) == 1 && isequal(v.w, 1.0f) == 1 && isnotequal(v.x, v.x) == 1 &&
        islessgreater(v.x, v.w) == 0);
  CHECK(fmin(v.x, v.w) == 1 && isnan(nan(0U)) && FLT_MAX < v.y && 1 + FLT_EPSILON > 1);
}

SELF_TEST(second_results) {
  const float2 v = (float2)(2.75f, -1.25f) + zero;
  float2 whole;
  SAME(fract(v, &whole), (float2)(0.75f, 0.75f));
  SAME(whole, (float2)(2, -2));
  SAME(modf(v, &whole), (float2)(0.75f, -0.25f));
  SAME(whole, (float2)(2, -1));
  int2 exponents;
  SAME(frexp(v, &exponents), (float2)(0.6875f, -0.625f));
  SAME(exponents, (int2)(2, 1));
  SAME(ldexp(v, exponents), (float2)(11, -2.5f));
  SAME(ilogb(v), (int2)(1, 0));
  float cosine;
  NEAR(sincos(v.x, &cosine), 0.38166099f);
  NEAR(cosine, -0.92430238f);
  int quotient;
  CHECK(remquo(7.0f + zero, 2.0f, &quotient) == -1 && quotient == 4);
  NEAR(lgamma_r(-0.5f + zero, &quotient), 1.2655121f);
  // wrong on NVIDIA:
  CHECK(quotient == -1);
  NEAR(pown(v.y, 3), -1.953125f);
  NEAR(rootn(-8.0f + zero, 3), -2);
  CHECK(maxmag(v.y, 1.0f) == v.y && minmag(v.y, 1.0f) == 1 && mad(v.x, 4.0f, 1.0f) == 12 &&
        fma(v.x, 4.0f, 1.0f) == 12);
  CHECK(fabs(native_exp(v.x) - 15.6426f) < 0.01f && fabs(half_divide(v.x, v.y) + 2.2f) < 0.01f);
#ifdef cl_khr_fp64
  CHECK(fabs(sqrt(2.0 + zero) - M_SQRT2) < 1e-15);
#endif
}

SELF_TEST(standard_atomics) {
  volatile global int* cell = report + 64;
  *cell = 10;
  CHECK(atomic_add(cell, 5) == 10 && atomic_sub(cell, 3) == 15 && atomic_inc(cell) == 12 &&
        atomic_dec(cell) == 13);
  CHECK(atomic_min(cell, -1) == 12 && atomic_max(cell, 6) == -1 && atomic_and(cell, 3) == 6);
  CHECK(atomic_or(cell, 8) == 2 && atomic_xor(cell, 3) == 10 && atomic_xchg(cell, 4) == 9);
  CHECK(atomic_cmpxchg(cell, 5, 0) == 4 && atomic_cmpxchg(cell, 4, 1) == 4 && *cell == 1);
  volatile global uint* unsigned_cell = (volatile global uint*)cell;
  CHECK(atomic_max(unsigned_cell, UINT_MAX) == 1 && atomic_inc(unsigned_cell) == UINT_MAX &&
        *cell == 0);
}
