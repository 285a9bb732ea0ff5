#include "check.h"

typedef float4 colour;
constant float4 kWeights = (float4)(1.0f, 2.0f, 3.0f, 4.0f);
constant int2 kPairs[2] = {(int2)(1, 2), {3, 4}};

SELF_TEST(literals) {
  const float4 v = (float4)(1 + zero, 2, 3, 4);
  CHECK(v.x == 1 && v.y == 2 && v.z == 3 && v.w == 4);
  const colour c = (colour)(5, 6, 7, 8);
  CHECK(c.s0 == 5 && c.s3 == 8);
  const float4 splat = (float4)(2.5f);
  const float4 cast = (float4)2.5f;
  const float4 implicit = 2.5f;
  CHECK(splat.w == 2.5f && cast.z == 2.5f && implicit.y == 2.5f);
  const float8 mixed = (float8)(v.xy, 9, c.xyz, (float2)(10, 11));
  CHECK(mixed.s1 == 2 && mixed.s2 == 9 && mixed.s5 == 7 && mixed.s7 == 11);
  const int3 braced = {7, zero, -1};
  CHECK(braced.x == 7 && braced.y == 0 && braced.z == -1);
  CHECK(((int4)(1, 2, 3, 4)).z == 3);
  CHECK(kWeights.z == 3 && kPairs[1 + zero].x == 3 && kPairs[zero].y == 2);
  CHECK(sizeof(float3) == 16 && sizeof(uchar16) == 16 && sizeof(long8) == 64);
  CHECK(vec_step(float3) == 4 && vec_step(mixed) == 8);
}

SELF_TEST(swizzles) {
  int4 v = (int4)(1, 2, 3, 4) + zero;
  SAME(v.wzyx, (int4)(4, 3, 2, 1));
  SAME(v.xxy, (int3)(1, 1, 2));
  SAME(v.lo, (int2)(1, 2));
  SAME(v.odd, (int2)(2, 4));
  CHECK(v.hi.lo == 3 && v.even.y == 3);
  v.xy = v.yx;
  SAME(v, (int4)(2, 1, 3, 4));
  v.zw += (int2)(10, 20);
  v.lo *= 2;
  SAME(v, (int4)(4, 2, 13, 24));
  v.hi.x = 5;
  (v.xy) = 0;
  v.zw <<= 1;
  SAME(v, (int4)(0, 0, 10, 48));
  int4 copy;
  v.xy = (int2)(8, 9), copy = v;
  CHECK(copy.y == 9);

  uchar16 wide = (uchar16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  CHECK(wide.sA == 10 && wide.sf == 15 && wide.S9 == 9);
  SAME(wide.sFe01, (uchar4)(15, 14, 0, 1));
  wide.hi.even = (uchar4)(99);
  CHECK(wide.s8 == 99 && wide.s9 == 9 && wide.se == 99);
  const float3 three = (float3)(1, 2, 3);
  CHECK(three.hi.x == 3 && three.even.y == 3);
}

// Fields may have the names of swizzles.
typedef struct {
  float lo;
  float4 hi;
  int xy[2];
  int s0;
} interval;

interval widen(interval i) {
  i.lo -= 1;
  return i;
}

SELF_TEST(fields_named_like_swizzles) {
  interval list[2] = {{1, (float4)(1, 2, 3, 4), {5, 6}, 7}};
  interval* p = &list[zero];
  CHECK(p->lo == 1 && list[0].xy[1] == 6 && p->s0 == 7 && list[1].lo == 0);
  SAME(p->hi.lo, (float2)(1, 2));
  p->hi.hi = p->hi.xy;
  list[0].lo = -list[0].hi.hi.lo;
  SAME(p->hi, (float4)(1, 2, 1, 2));
  // wrong on rusticl:
  CHECK(widen(*p).lo == -2 && *&p->lo == -1);
}

SELF_TEST(operators) {
  const int4 a = (int4)(7, -7, 0, 12) + zero;
  SAME(a / 2, (int4)(3, -3, 0, 6));
  SAME(a % 5, (int4)(2, -2, 0, 2));
  SAME(1 - a, (int4)(-6, 8, 1, -11));
  SAME((~a ^ 1) | 8, (int4)(-7, 15, -2, -6));
  SAME(a > 0, (int4)(-1, 0, 0, -1));
  SAME(!a, (int4)(0, 0, -1, 0));
  SAME(a && (int4)(1, 0, 1, 1), (int4)(-1, 0, 0, -1));
#ifdef cl_khr_fp64
  const double2 d = (double2)(1, 2);
  CHECK(sizeof(d < 2.0) == 16 && (d < 2.0).x == -1L);
#endif
  uchar2 wraps = (uchar2)(250, 1);
  wraps += (uchar)10;
  SAME(wraps++, (uchar2)(4, 11));
  SAME(--wraps, (uchar2)(4, 11));
  SAME(-(float2)(1, -2) * 0.5f, (float2)(-0.5f, 1));
}

SELF_TEST(conditions) {
  const float4 v = (float4)(1, -2, 3, -4) + zero;
  SAME(v < 0 ? -v : v, (float4)(1, 2, 3, 4));
  const int4 top_bits = (int4)(1, -1, 0, INT_MIN);
  SAME(top_bits ? (int4)(1) : (int4)(2), (int4)(2, 1, 2, 1));
  SAME(v > 2 ? v : v < -3 ? (float4)(9) : (float4)(0), (float4)(0, 0, 3, 9));
  int calls = 0;
  const float4 chosen = all(v == v) && length(v.xy) > 0 ? (++calls, v) : (calls += 10, -v);
  const float scalar = v.lo.x > 0 ? ++calls : --calls;
  CHECK(calls == 2 && chosen.x == 1 && scalar == 2);
  SAME(select((int4)(5), (int4)(6), top_bits), (int4)(5, 6, 5, 6));
  CHECK(select(5, 6, 1 + zero) == 6 && any(top_bits) && !all(top_bits) && !any((int2)(1, 2)));
  SAME(bitselect((uint2)(0xF0), (uint2)(0x0F), (uint2)(0x3C, 0)), (uint2)(0xCC, 0xF0));
  // wrong on Intel:
  SAME(shuffle(v, (uint2)(3, 4)), (float2)(-4, 1));
  SAME(shuffle2(v, v * 2, (uint4)(0, 5, 7, 10)), (float4)(1, -4, -8, 3));
}

SELF_TEST(conversions) {
  const float4 v = (float4)(1.5f, -1.5f, 2.5f, 300.7f) + zero;
  SAME(convert_int4(v), (int4)(1, -1, 2, 300));
  SAME(convert_int4_rte(v), (int4)(2, -2, 2, 301));
  // wrong on Oclgrind:
  SAME(convert_int4_rtp(v), (int4)(2, -1, 3, 301));
  // wrong on Oclgrind:
  SAME(convert_int4_rtn(v), (int4)(1, -2, 2, 300));
  SAME(convert_uchar4_sat_rte(v), (uchar4)(2, 0, 2, 255));
  CHECK(convert_int_sat(3e9f + zero) == INT_MAX && convert_ulong_sat(-1.0 + zero) == 0);
  SAME(convert_char2_sat((int2)(-200, 200)), (char2)(-128, 127));
  CHECK(convert_uint_sat(-5 + zero) == 0 && convert_int_sat(UINT_MAX) == INT_MAX);
  CHECK(convert_uchar(257 + zero) == 1);
  CHECK(convert_float_rtz(16777219 + zero) == 16777218.0f &&
        convert_float_rtp(16777217 + zero) == 16777218.0f);
#ifdef cl_khr_fp64
  CHECK(convert_float_rtn(0.1 + zero) < 0.1 && convert_float_rtp(0.1 + zero) > 0.1);
#endif
  CHECK(as_uint(1.0f + zero) == 0x3f800000 && as_float(0x40000000) == 2);
  SAME(as_uchar4(0x04030201 + zero), (uchar4)(1, 2, 3, 4));
  CHECK(as_long((int2)(1, 1)) == 0x100000001L && as_float3(v).z == 2.5f);
}

SELF_TEST(loads_and_stores) {
  global int* memory = report + 64;
  for (int i = 0; i < 32; ++i) memory[i] = i;
  SAME(vload4(1, memory), (int4)(4, 5, 6, 7));
  SAME(vload4(1, memory + 1 + zero), (int4)(5, 6, 7, 8));
  SAME(vload3(2, memory), (int3)(6, 7, 8));
  vstore3((int3)(-1, -2, -3), 1, memory);
  vstore8(vload8(2, memory), 0, memory + 7 + zero);
  CHECK(memory[2] == 2 && memory[5] == -3 && memory[6] == 6 && memory[14] == 23 &&
        memory[15] == 15);

  global half* halves = (global half*)memory;
  global ushort* bits = (global ushort*)memory;
  vstore_half4((float4)(1, -2, 0.5f, 65504), 0, halves);
  CHECK(bits[0] == 0x3C00 && bits[1] == 0xC000 && vload_half(3, halves) == 65504);
  SAME(vload_half2(1, halves), (float2)(0.5f, 65504));
  vstore_half_rtz(1.0009f + zero, 0, halves);
  vstore_half_rte(1.0009f + zero, 1, halves);
  vstorea_half3((float3)(1, 2, 3), 1, halves);
  CHECK(bits[0] == 0x3C00 && bits[1] == 0x3C01 && vload_half(4, halves) == 1 &&
        vloada_half3(1, halves).z == 3);
}
