// Fills a buffer with a run of one of the built-in header's random series. The program defines:
//
//   UNIFORM, NORMAL or INTEGERS
//   T      the type of an element
//   DRAWN  the type that the header gives: T, or for integers uint or ulong
//   LANES  the numbers in one block of the series
//   RUN    the neighbouring blocks that an item makes together
//   TURNS  the runs that an item makes, a whole range apart

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define BLOCK_OF(type) JOIN(type, LANES)
typedef BLOCK_OF(T) Block;

// The distributions scale with `fma` alone, so the result has the same bits everywhere too.
#if defined(UNIFORM)
#define PARAMETERS T low, T width, T highest
#define ARGUMENTS low, width, highest
static inline T scaled(T unit, PARAMETERS) {
  const T value = fma(unit, width, low);
  return value < highest ? value : highest;
}
#define DRAW JOIN(stoker_random_uniform_, BLOCK_OF(T))(seed, block)

#elif defined(NORMAL)
#define PARAMETERS T mean, T deviation
#define ARGUMENTS mean, deviation
static inline T scaled(T standard, PARAMETERS) { return fma(standard, deviation, mean); }
#define DRAW JOIN(stoker_random_normal_, BLOCK_OF(T))(seed, block)

#else
// T has no sign here, and `low` is in two's complement.
#define PARAMETERS ulong low, DRAWN bound
#define ARGUMENTS low, bound
static inline T scaled(DRAWN above_low, PARAMETERS) { return low + above_low; }
#define DRAW_BELOW JOIN(stoker_random_integer_, BLOCK_OF(DRAWN))
#define DRAW DRAW_BELOW(seed, block, bound)
#endif

#if LANES == 4
#define EACH_LANE(action) action(0) action(1) action(2) action(3)
#else
#define EACH_LANE(action) action(0) action(1)
#endif

// Stores the numbers of a block that fall inside `out`, from `at` on. For a first block that starts
// before `out`, `at` has wrapped around.
static inline void store_block(global T* out, ulong count, ulong at, ulong seed, ulong block,
                               PARAMETERS) {
  const BLOCK_OF(DRAWN) drawn = DRAW;
  Block values;
#define SCALE(lane) values.s##lane = scaled(drawn.s##lane, ARGUMENTS);
  EACH_LANE(SCALE)
  const bool is_inside = at < count && count - at >= LANES;
  // A GPU's OpenCL compiler splits a `vstore`, because it does not know the alignment.
  if (STOKER_GPU && is_inside && (size_t)(out + at) % sizeof(Block) == 0) {
    *(global Block*)(out + at) = values;
  } else if (is_inside) {
    BLOCK_OF(vstore)(values, 0, out + at);
  } else {
#define STORE_IF_INSIDE(lane) \
  if (at + lane < count) out[at + lane] = values.s##lane;
    EACH_LANE(STORE_IF_INSIDE)
  }
}

// Stores RUN whole blocks in a loop with no branch, which a compiler can vectorise. Returns whether
// they are right: for integers it takes each word's first attempt, which may have been unfair.
static inline bool store_run(global T* out, ulong seed, ulong first_block, PARAMETERS) {
  uint unfair_words = 0;
  for (ulong step = 0; step < RUN; ++step) {
    const ulong block = first_block + step;
#if defined(INTEGERS) && LANES == 4
    const uint4 words = DRAW_BELOW(seed, block, 0);
    const ulong span = bound == 0 ? 1UL << 32 : bound;
    const uint unfair = -bound % max(bound, 1U);
#define STORE_IN_RUN(lane)                                                  \
  out[step * LANES + lane] = scaled(words.s##lane * span >> 32, ARGUMENTS); \
  unfair_words |= words.s##lane * bound < unfair;
#else
    const BLOCK_OF(DRAWN) drawn = DRAW;
#define STORE_IN_RUN(lane) out[step * LANES + lane] = scaled(drawn.s##lane, ARGUMENTS);
#endif
    EACH_LANE(STORE_IN_RUN)
  }
  return unfair_words == 0;
}

kernel void draw(global T* out, ulong count, ulong seed, ulong offset, PARAMETERS) {
  const ulong skipped = offset % LANES;
  for (uint turn = 0; turn < TURNS; ++turn) {
    const ulong blocks_before = (turn * get_global_size(0) + get_global_id(0)) * RUN;
    const ulong block = offset / LANES + blocks_before;
    const ulong at = blocks_before * LANES - skipped;
#if RUN > 1
    const bool is_inside = at < count && count - at >= RUN * LANES;
    if (is_inside && store_run(out + at, seed, block, ARGUMENTS)) continue;
#endif
    for (uint step = 0; step < RUN; ++step)
      store_block(out, count, at + step * LANES, seed, block + step, ARGUMENTS);
  }
}
