// The wide shape's way to memory. An item moves LOADS runs of four neighbouring elements, each
// with one instruction where the buffers are aligned for it.

#if WIDE

#define RUN 4

// Which elements an item has: its runs begin at `offset`, `offset + stride`, and so on, counted
// from `start`. Only the `size` elements from `start` exist, and there is at least one.
typedef struct {
  ulong start;
  uint size;
  uint offset;
  uint stride;
} Runs;

INLINE uint offset_of(Runs runs, uint load, uint k) { return runs.offset + load * runs.stride + k; }
INLINE bool exists(Runs runs, uint load, uint k) { return offset_of(runs, load, k) < runs.size; }

#define IS_ALIGNED(T, pointer) ((size_t)(pointer) % (RUN * sizeof(T)) == 0)

#define DECLARE_RUNS(T, name) T name[LOADS][RUN];
#define AND_IS_ALIGNED(T, name) &&IS_ALIGNED(T, in->name + runs.start)
#define LOAD_RUN(T, name)                                                   \
  {                                                                         \
    const T##4 run = *(global const T##4 *)(in->name + runs.start + first); \
    name[load][0] = run.s0;                                                 \
    name[load][1] = run.s1;                                                 \
    name[load][2] = run.s2;                                                 \
    name[load][3] = run.s3;                                                 \
  }
#define LOAD_ONE(T, name) name[load][k] = (in->name + runs.start)[offset];
#define LOADED(T, name) name[load][k],

// In place of an element that does not exist it evaluates the last one that does, so the
// expression never sees made-up operands. All loads come first, so that they wait together.
INLINE void evaluate_runs(const Operands* in, Runs runs, Result results[LOADS][RUN]) {
  ELEMENTWISE(DECLARE_RUNS)
  if (exists(runs, LOADS - 1, RUN - 1) ELEMENTWISE(AND_IS_ALIGNED)) {
    UNROLL for (uint load = 0; load < LOADS; ++load) {
      const uint first = offset_of(runs, load, 0);
      ELEMENTWISE(LOAD_RUN)
    }
  } else {
    UNROLL for (uint load = 0; load < LOADS; ++load) {
      UNROLL for (uint k = 0; k < RUN; ++k) {
        const uint offset = min(offset_of(runs, load, k), runs.size - 1);
        ELEMENTWISE(LOAD_ONE)
      }
    }
  }
  UNROLL for (uint load = 0; load < LOADS; ++load) {
    UNROLL for (uint k = 0; k < RUN; ++k) {
      const uint offset = min(offset_of(runs, load, k), runs.size - 1);
      results[load][k] = evaluate(in, ELEMENTWISE(LOADED) runs.start + offset);
    }
  }
}

#ifdef OUTPUT
INLINE void store_runs(global OUTPUT* out, Runs runs, OUTPUT values[LOADS][RUN]) {
  typedef JOIN(OUTPUT, 4) Run;
  out += runs.start;
  if (exists(runs, LOADS - 1, RUN - 1) && IS_ALIGNED(OUTPUT, out)) {
    UNROLL for (uint load = 0; load < LOADS; ++load) {
      *(global Run*)(out + offset_of(runs, load, 0)) =
          (Run)(values[load][0], values[load][1], values[load][2], values[load][3]);
    }
    return;
  }
  UNROLL for (uint load = 0; load < LOADS; ++load) {
    UNROLL for (uint k = 0; k < RUN; ++k) {
      if (exists(runs, load, k)) out[offset_of(runs, load, k)] = values[load][k];
    }
  }
}
#endif

#endif
