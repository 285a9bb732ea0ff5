// What every algorithm's source starts with.
//
// Most algorithms have two shapes. In the WIDE one, for GPUs, a sub-group reads neighbouring
// elements together. In the serial one, for CPUs, a group is one item that walks through a tile.

// A fused multiply and add would round differently from one device to the next.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("nounroll")
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))

// An item's arrays stay in a GPU's registers only if every function that takes them is inlined.
#if WIDE
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif

#if WIDE
#define LANES STOKER_SUB_GROUP_SIZE
#define SUB_GROUPS (GROUP / LANES)

// One bit for each lane of a sub-group.
#if LANES > 32
typedef ulong LaneMask;
#else
typedef uint LaneMask;
#endif

INLINE LaneMask lanes_below(uint lane) { return ((LaneMask)1 << lane) - 1; }
#endif

// How many of the `count` elements lie in the stretch of at most `most` that begins at `start`.
INLINE uint size_from(ulong start, ulong count, uint most) {
  return min(count - start, (ulong)most);
}
