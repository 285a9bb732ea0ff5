// Multiplies sixteen pairs of shorts and adds each two neighbours. Only the driver's compiler knows
// the instruction set, so this text bypasses the front end. Compilers do not find the instruction
// by themselves when one operand is a broadcast.
static inline int8 __stoker_dot_pairs(int8 a, int8 b) {
#ifdef __AVX2__
  return __builtin_ia32_pmaddwd256(as_short16(a), as_short16(b));
#else
  return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}
