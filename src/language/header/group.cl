// Reductions and scans over a whole group, of any size and shape. Every item must reach each call,
// with the same scratch of one element for each item. A call starts by writing the scratch, and
// ends with a barrier after its last read of it.
//
// The order of the operations depends on the number of items alone. A node is the result for an
// aligned run of 2^k items, and is made from the nodes of its two halves. The first n items split
// into one node for each bit of n, and their result takes these from the smallest to the largest.
// The two methods below make those very operations, so they give the same bits.

// What a call returns.
#define __STOKER_WHOLE 0
#define __STOKER_INCLUSIVE 1
#define __STOKER_EXCLUSIVE 2

static inline uint __stoker_group_items(void) {
  return get_local_size(0) * get_local_size(1) * get_local_size(2);
}

// The method for any group. Each element of the scratch becomes the largest node that ends there.
// One item makes three levels of nodes between two barriers.
#define __STOKER_THROUGH_MEMORY(T, name, of_none)                                                 \
  static inline T __stoker_through_memory_##name##_##T(T value, local T* scratch, uint wanted) {  \
    const uint items = __stoker_group_items();                                                    \
    const uint place = __stoker_place_in_group();                                                 \
    scratch[place] = value;                                                                       \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
    for (uint least = 1; 2 * least <= items; least *= 8) {                                        \
      const uint first = 8 * least * place;                                                       \
      const uint last = min(first + 8 * least, items);                                            \
      for (uint run = least; run < 8 * least && first < items; run *= 2) {                        \
        for (uint end = first + 2 * run; end <= last; end += 2 * run)                             \
          scratch[end - 1] = __stoker_##name##_##T(scratch[end - run - 1], scratch[end - 1]);     \
      }                                                                                           \
      barrier(CLK_LOCAL_MEM_FENCE);                                                               \
    }                                                                                             \
    const uint count = wanted == __STOKER_WHOLE ? items : place + (wanted == __STOKER_INCLUSIVE); \
    T result = count == 0 ? of_none : scratch[count - 1];                                         \
    for (uint rest = count & (count - 1); rest != 0; rest &= rest - 1)                            \
      result = __stoker_##name##_##T(scratch[rest - 1], result);                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
    return result;                                                                                \
  }

#if STOKER_SUB_GROUP_SIZE > 1

// Whether the group is whole sub-groups, and no more of them than one has lanes. Only NVIDIA and
// AMD promise that a sub-group goes on from one row of the group into the next.
static inline bool __stoker_group_suits_shuffles(void) {
  const uint items = __stoker_group_items();
  const uint in_order = __STOKER_PTX || __STOKER_AMD ? items : get_local_size(0);
  return in_order % STOKER_SUB_GROUP_SIZE == 0 &&
         items <= STOKER_SUB_GROUP_SIZE * STOKER_SUB_GROUP_SIZE;
}

// The method for those groups: Sklansky's scan inside each sub-group, and then over their totals.
// A value is first shuffled to its own lane. That hides where it came from, or a compiler could
// fuse the caller's product with the first sum.
#define __STOKER_BY_SHUFFLES(T, name, of_none)                                                 \
  static inline T __stoker_by_shuffles_##name##_##T(T value, local T* scratch, uint wanted) {  \
    const uint width = STOKER_SUB_GROUP_SIZE;                                                  \
    const uint parts = __stoker_group_items() / width;                                         \
    const uint place = __stoker_place_in_group();                                              \
    const uint part = place / width;                                                           \
    const uint lane = place % width;                                                           \
    T through = __stoker_from_lane_##T(value, lane);                                           \
    T before = of_none;                                                                        \
    for (uint run = 1; run < width; run *= 2) {                                                \
      const T node = __stoker_from_lane_##T(through, (lane & ~run) | (run - 1));               \
      if (lane & run) {                                                                        \
        through = __stoker_##name##_##T(node, through);                                        \
        before = lane & (run - 1) ? __stoker_##name##_##T(node, before) : node;                \
      }                                                                                        \
    }                                                                                          \
    if (lane == width - 1) scratch[part] = through;                                            \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    T total = scratch[min(lane, parts - 1)];                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    for (uint run = 1; run < parts; run *= 2) {                                                \
      const T node = __stoker_from_lane_##T(total, (lane & ~run) | (run - 1));                 \
      if (lane & run) total = __stoker_##name##_##T(node, total);                              \
      if (wanted == __STOKER_WHOLE) continue;                                                  \
      const T earlier = __stoker_from_lane_##T(node, part);                                    \
      if (part & run) {                                                                        \
        through = __stoker_##name##_##T(earlier, through);                                     \
        before = place & (run * width - 1) ? __stoker_##name##_##T(earlier, before) : earlier; \
      }                                                                                        \
    }                                                                                          \
    if (wanted == __STOKER_WHOLE) return __stoker_from_lane_##T(total, parts - 1);             \
    return wanted == __STOKER_INCLUSIVE ? through : before;                                    \
  }

#define __STOKER_BEST_METHOD(T, name, wanted)                                                  \
  (__stoker_group_suits_shuffles() ? __stoker_by_shuffles_##name##_##T(value, scratch, wanted) \
                                   : __stoker_through_memory_##name##_##T(value, scratch, wanted))
#else
#define __STOKER_BY_SHUFFLES(T, name, of_none)
#define __STOKER_BEST_METHOD(T, name, wanted) \
  __stoker_through_memory_##name##_##T(value, scratch, wanted)
#endif

#define __STOKER_GROUP_FUNCTION(T, function) \
  __STOKER_FUNCTION T stoker_group_##function(T value, local T* scratch)

// `combined` is the result for `a` and the later `b`, and `of_none` that for no items.
#define __STOKER_GROUP_OPERATION(T, name, combined, of_none)           \
  static inline T __stoker_##name##_##T(T a, T b) { return combined; } \
  __STOKER_THROUGH_MEMORY(T, name, of_none)                            \
  __STOKER_BY_SHUFFLES(T, name, of_none)                               \
  __STOKER_GROUP_FUNCTION(T, reduce_##name) {                          \
    return __STOKER_BEST_METHOD(T, name, __STOKER_WHOLE);              \
  }                                                                    \
  __STOKER_GROUP_FUNCTION(T, scan_inclusive_##name) {                  \
    return __STOKER_BEST_METHOD(T, name, __STOKER_INCLUSIVE);          \
  }                                                                    \
  __STOKER_GROUP_FUNCTION(T, scan_exclusive_##name) {                  \
    return __STOKER_BEST_METHOD(T, name, __STOKER_EXCLUSIVE);          \
  }

// Integers are summed without their sign, so that they wrap. Floats do not use `fmin` and `fmax`,
// which may return either of two zeros: here the earlier of two equal values wins.
#define __STOKER_GROUP_TYPE(T, Bits, Summed, shuffle, a_is_nan, lowest, highest) \
  static inline T __stoker_from_lane_##T(T value, uint lane) {                   \
    return as_##T(shuffle(as_##Bits(value), lane));                              \
  }                                                                              \
  __STOKER_GROUP_OPERATION(T, add, as_##T((Summed)a + (Summed)b), (T)0)          \
  __STOKER_GROUP_OPERATION(T, min, (b < a || a_is_nan ? b : a), (T)highest)      \
  __STOKER_GROUP_OPERATION(T, max, (b > a || a_is_nan ? b : a), (T)lowest)

__STOKER_GROUP_TYPE(int, uint, uint, __stoker_shuffle, false, INT_MIN, INT_MAX)
__STOKER_GROUP_TYPE(uint, uint, uint, __stoker_shuffle, false, 0, UINT_MAX)
__STOKER_GROUP_TYPE(float, uint, float, __stoker_shuffle, a != a, -INFINITY, INFINITY)
__STOKER_GROUP_TYPE(long, ulong, ulong, __stoker_shuffle_wide, false, LONG_MIN, LONG_MAX)
__STOKER_GROUP_TYPE(ulong, ulong, ulong, __stoker_shuffle_wide, false, 0, ULONG_MAX)
#ifdef cl_khr_fp64
__STOKER_GROUP_TYPE(double, ulong, double, __stoker_shuffle_wide, a != a, -INFINITY, INFINITY)
#endif

// Without an overload of its own, a scratch of a narrow type would be taken for a wider one.
#define __STOKER_NOT_FOR(T, function)  \
  __STOKER_GROUP_FUNCTION(T, function) \
  __attribute__((unavailable("the scratch must hold numbers of 32 or 64 bits")));
#define __STOKER_NO_OPERATION(T, name)       \
  __STOKER_NOT_FOR(T, reduce_##name)         \
  __STOKER_NOT_FOR(T, scan_inclusive_##name) \
  __STOKER_NOT_FOR(T, scan_exclusive_##name)
#define __STOKER_TOO_NARROW(T) \
  __STOKER_NO_OPERATION(T, add) __STOKER_NO_OPERATION(T, min) __STOKER_NO_OPERATION(T, max)

__STOKER_TOO_NARROW(char)
__STOKER_TOO_NARROW(uchar)
__STOKER_TOO_NARROW(short)
__STOKER_TOO_NARROW(ushort)
