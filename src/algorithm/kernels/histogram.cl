// Counts the values in each bin. Bin b starts at edges[b], and the last one ends with `highest`.

typedef struct {
  global const Result* edges;
  uint count;
  Result lowest;
  Result highest;
  // For bins of equal width, a value's place is (value - lowest) * scale + shift. Its whole part is
  // the bin, unless it lies within `margin` of a whole number. histogram.cpp works out all three.
  REAL scale;
  REAL shift;
  REAL margin;
} Bins;

INLINE uint search_bin(const Bins* bins, Result value) {
  uint bin = 0;
  for (uint after = bins->count; after - bin > 1;) {
    const uint middle = (bin + after) / 2;
    if (bins->edges[middle] <= value) {
      bin = middle;
    } else {
      after = middle;
    }
  }
  return bin;
}

INLINE uint bin_of(const Bins* bins, Result value) {
#if HAS_EDGES
  return search_bin(bins, value);
#else
  const REAL place = (REAL)((DISTANCE)value - (DISTANCE)bins->lowest) * bins->scale + bins->shift;
  if (bins->margin >= 0 && !(fabs(place - rint(place)) > bins->margin))
    return search_bin(bins, value);
  return min((uint)place, bins->count - 1);
#endif
}

// A count of 64 bits is kept as two words, since not every device has atomics of that size.
INLINE void add_count(global uint* counts, uint bin, uint more) {
  const uint old = atomic_add(counts + bin * COUNT_WORDS, more);
  if (COUNT_WORDS == 2 && old + more < old) atomic_inc(counts + bin * COUNT_WORDS + 1);
}

INLINE void count_value(const Bins* bins, Result value, local uint* tally, global uint* counts) {
  if (!(value >= bins->lowest && value <= bins->highest)) return;
  const uint bin = bin_of(bins, value);
#if !COUNTS_LOCALLY
  add_count(counts, bin, 1);
#elif WIDE
  atomic_inc(tally + bin);
#else
  ++tally[bin];
#endif
}

// A group takes `span` elements. In the wide shape that is a whole number of rounds.
KERNEL void histogram(OPERAND_PARAMETERS, global uint* counts, local uint* tally, ulong count,
                      uint span, global const Result* edges, uint bin_count,
#if HAS_EDGES
                      global uint* edges_fault
#else
                      Result lowest, Result highest, REAL scale, REAL shift, REAL margin
#endif
) {
  const Operands in = OPERANDS;
#if HAS_EDGES
  const Bins bins = {edges, bin_count, edges[0], edges[bin_count]};
  for (ulong bin = get_global_id(0); bin < bin_count; bin += get_global_size(0)) {
    if (!(edges[bin] <= edges[bin + 1])) *edges_fault = 1;
  }
#else
  const Bins bins = {edges, bin_count, lowest, highest, scale, shift, margin};
#endif
#if COUNTS_LOCALLY
  for (uint bin = get_local_id(0); bin < bin_count; bin += GROUP) tally[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  const ulong start = get_group_id(0) * span;
  const uint size = size_from(start, count, span);
#if WIDE
  for (uint done = 0; done < size; done += GROUP * LOADS * RUN) {
    const Runs runs = {start + done, size - done, get_local_id(0) * RUN, GROUP * RUN};
    Result values[LOADS][RUN];
    evaluate_runs(&in, runs, values);
    UNROLL for (uint load = 0; load < LOADS; ++load) {
      UNROLL for (uint k = 0; k < RUN; ++k) {
        if (exists(runs, load, k)) count_value(&bins, values[load][k], tally, counts);
      }
    }
  }
#else
  for (uint offset = 0; offset < size; ++offset)
    count_value(&bins, evaluate_at(&in, start, offset), tally, counts);
#endif
#if COUNTS_LOCALLY
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = get_local_id(0); bin < bin_count; bin += GROUP) {
    if (tally[bin] != 0) add_count(counts, bin, tally[bin]);
  }
#endif
}
