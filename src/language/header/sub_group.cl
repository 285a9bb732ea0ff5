// Sub-groups: STOKER_SUB_GROUP_SIZE items that are consecutive in their group. Every item of a
// sub-group must reach each call together.

#define __STOKER_FUNCTION static inline __attribute__((overloadable))

static inline uint __stoker_place_in_group(void) {
  return get_local_id(0) +
         get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
}

#if __STOKER_PTX

static inline uint stoker_sub_group_id(void) { return __stoker_place_in_group() / 32; }
static inline uint stoker_sub_group_lane(void) { return __stoker_place_in_group() % 32; }
static inline void stoker_sub_group_barrier(void) {
  asm volatile("bar.warp.sync -1;" ::: "memory");
}

static inline uint __stoker_shuffle(uint value, uint lane) {
  uint result;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(lane));
  return result;
}

static inline ulong stoker_sub_group_ballot(int condition) {
  uint lanes;
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
               : "=r"(lanes)
               : "r"(condition));
  return lanes;
}

#elif __STOKER_AMD && STOKER_SUB_GROUP_SIZE > 1

// ROCm has no shuffle in OpenCL C, so these are Clang's built-ins, as in HIP. Waves take a group's
// items in order. RDNA can be told to run 64 lanes, and then a sub-group is one half of a wave.

static inline uint stoker_sub_group_id(void) {
  return __stoker_place_in_group() / STOKER_SUB_GROUP_SIZE;
}
static inline uint stoker_sub_group_lane(void) {
  return __stoker_place_in_group() % STOKER_SUB_GROUP_SIZE;
}

static inline void stoker_sub_group_barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// Where this sub-group starts in its wave.
static inline uint __stoker_first_lane(void) {
  const uint in_wave = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  return in_wave & 63 & -STOKER_SUB_GROUP_SIZE;
}

static inline uint __stoker_shuffle(uint value, uint lane) {
  const uint byte_address = 4 * (__stoker_first_lane() + lane % STOKER_SUB_GROUP_SIZE);
  return __builtin_amdgcn_ds_bpermute(byte_address, value);
}

static inline ulong stoker_sub_group_ballot(int condition) {
  enum { __STOKER_NOT_EQUAL = 33 };  // LLVM's number for this comparison
  const ulong wave = __builtin_amdgcn_uicmp(condition, 0, __STOKER_NOT_EQUAL);
  return wave >> __stoker_first_lane() & ULONG_MAX >> (64 - STOKER_SUB_GROUP_SIZE);
}

#elif STOKER_SUB_GROUP_SIZE > 1

// Mesa has these functions, but declares them only for OpenCL C 3.0.
#if !__STOKER_INTEL
__attribute__((overloadable)) uint get_sub_group_id(void);
__attribute__((overloadable)) uint get_sub_group_local_id(void);
__attribute__((overloadable)) void sub_group_barrier(cl_mem_fence_flags flags);
__attribute__((overloadable)) uint sub_group_reduce_add(uint value);
__attribute__((overloadable)) ulong sub_group_reduce_add(ulong value);
#endif

static inline uint stoker_sub_group_id(void) { return get_sub_group_id(); }
static inline uint stoker_sub_group_lane(void) { return get_sub_group_local_id(); }

static inline void stoker_sub_group_barrier(void) {
  sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

static inline uint __stoker_shuffle(uint value, uint lane) {
#if __STOKER_INTEL
  return intel_sub_group_shuffle(value, lane % STOKER_SUB_GROUP_SIZE);
#else
  return sub_group_shuffle(value, lane % STOKER_SUB_GROUP_SIZE);
#endif
}

static inline ulong stoker_sub_group_ballot(int condition) {
#if STOKER_SUB_GROUP_SIZE > 32
  return sub_group_reduce_add((ulong)(condition != 0) << get_sub_group_local_id());
#else
  return sub_group_reduce_add((uint)(condition != 0) << get_sub_group_local_id());
#endif
}

#else

static inline uint stoker_sub_group_id(void) { return __stoker_place_in_group(); }
static inline uint stoker_sub_group_lane(void) { return 0; }
static inline void stoker_sub_group_barrier(void) {}
static inline uint __stoker_shuffle(uint value, uint lane) { return value; }
static inline ulong stoker_sub_group_ballot(int condition) { return condition != 0; }

#endif

static inline int stoker_sub_group_any(int condition) {
  return stoker_sub_group_ballot(condition) != 0;
}
static inline int stoker_sub_group_all(int condition) { return !stoker_sub_group_any(!condition); }

static inline ulong __stoker_shuffle_wide(ulong value, uint lane) {
  const ulong high = __stoker_shuffle((uint)(value >> 32), lane);
  return high << 32 | __stoker_shuffle((uint)value, lane);
}

// A butterfly, so that every lane combines the same pairs and gets the same bits.
#define __STOKER_REDUCE(T, name, combined)                             \
  __STOKER_FUNCTION T stoker_sub_group_reduce_##name(T a) {            \
    for (uint mask = STOKER_SUB_GROUP_SIZE / 2; mask > 0; mask /= 2) { \
      const T b = stoker_sub_group_shuffle_xor(a, mask);               \
      a = combined;                                                    \
    }                                                                  \
    return a;                                                          \
  }

#define __STOKER_COLLECTIVES(T, Bits, move, least, most)                    \
  __STOKER_FUNCTION T stoker_sub_group_shuffle(T value, uint lane) {        \
    return as_##T(move(as_##Bits(value), lane));                            \
  }                                                                         \
  __STOKER_FUNCTION T stoker_sub_group_shuffle_xor(T value, uint mask) {    \
    return stoker_sub_group_shuffle(value, stoker_sub_group_lane() ^ mask); \
  }                                                                         \
  __STOKER_REDUCE(T, add, a + b)                                            \
  __STOKER_REDUCE(T, min, least(a, b))                                      \
  __STOKER_REDUCE(T, max, most(a, b))                                       \
  __STOKER_FUNCTION T stoker_sub_group_scan_inclusive_add(T value) {        \
    const uint lane = stoker_sub_group_lane();                              \
    for (uint back = 1; back < STOKER_SUB_GROUP_SIZE; back *= 2) {          \
      const T earlier = stoker_sub_group_shuffle(value, lane - back);       \
      if (lane >= back) value += earlier;                                   \
    }                                                                       \
    return value;                                                           \
  }

__STOKER_COLLECTIVES(int, uint, __stoker_shuffle, min, max)
__STOKER_COLLECTIVES(uint, uint, __stoker_shuffle, min, max)
__STOKER_COLLECTIVES(float, uint, __stoker_shuffle, fmin, fmax)
__STOKER_COLLECTIVES(long, ulong, __stoker_shuffle_wide, min, max)
__STOKER_COLLECTIVES(ulong, ulong, __stoker_shuffle_wide, min, max)
#ifdef cl_khr_fp64
__STOKER_COLLECTIVES(double, ulong, __stoker_shuffle_wide, fmin, fmax)
#endif
