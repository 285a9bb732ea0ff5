// The built-in header's reductions and scans over a whole group, one after another on one scratch.

// Groups lie side by side in the first dimension.
static size_t place_of_item(void) {
  const size_t row = (get_group_id(0) * get_local_size(2) + get_local_id(2)) * get_local_size(1);
  return (row + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

// A value is a product, which a compiler must not fuse with the first sum.
#define KERNEL(name, T)                                                                   \
  kernel void name##_##T(global const T* in, T factor, global T* out, local T* scratch) { \
    const size_t at = place_of_item();                                                    \
    out[3 * at] = stoker_group_reduce_##name(in[at] * factor, scratch);                   \
    out[3 * at + 1] = stoker_group_scan_inclusive_##name(in[at] * factor, scratch);       \
    out[3 * at + 2] = stoker_group_scan_exclusive_##name(in[at] * factor, scratch);       \
  }
#define KERNELS(T) KERNEL(add, T) KERNEL(min, T) KERNEL(max, T)

KERNELS(int)
KERNELS(uint)
KERNELS(long)
KERNELS(ulong)
KERNELS(float)
#ifdef cl_khr_fp64
KERNELS(double)
#endif

// One group scans a longer array, with calls in a loop and in a branch.
kernel void long_scan(global const int* in, uint count, global long* out) {
  local long scratch[64];
  long carried = 0;
  for (uint first = 0; first < count; first += get_local_size(0)) {
    const uint at = first + get_local_id(0);
    const int value = at < count ? in[at] : 0;
    const long before = stoker_group_scan_exclusive_add(value, scratch);
    if (at < count) out[at] = carried + before;
    if (first + get_local_size(0) < count) carried += stoker_group_reduce_add(value, scratch);
  }
}
