// Writes the expression's value for each element.

INLINE OUTPUT to_output(Result value) {
#if STORES_HALF
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
#else
  return value;
#endif
}

#if WIDE

kernel void transform(OPERAND_PARAMETERS, global OUTPUT* out, ulong count) {
  const Operands in = OPERANDS;
  const ulong start = get_global_id(0) * RUN;
  const Runs runs = {start, size_from(start, count, RUN), 0, 0};
  Result results[1][RUN];
  OUTPUT outputs[1][RUN];
  evaluate_runs(&in, runs, results);
  UNROLL for (uint k = 0; k < RUN; ++k) outputs[0][k] = to_output(results[0][k]);
  store_runs(out, runs, outputs);
}

#else

#define BLOCK 64

KERNEL void transform(OPERAND_PARAMETERS, global OUTPUT* out, ulong count, uint tile) {
  const Operands in = OPERANDS;
  ulong start = get_global_id(0) * tile;
  const ulong end = start + size_from(start, count, tile);
  // With a block's loads before its stores, the compiler may use vectors even for work in place.
  for (; start + BLOCK <= end; start += BLOCK) {
    OUTPUT block[BLOCK];
    for (uint k = 0; k < BLOCK; ++k) block[k] = to_output(evaluate_at(&in, start, k));
    for (uint k = 0; k < BLOCK; ++k) out[start + k] = block[k];
  }
  for (; start < end; ++start) out[start] = to_output(evaluate_at(&in, start, 0));
}

#endif
