// Stoker's built-in header.
#include "widest.h"

kernel void sub_groups(global const int* in, global long* out) {
  const size_t id = get_global_id(0);
  const int value = in[id];
  const uint lane = stoker_sub_group_lane();
  out += 12 * id;
  out[0] = stoker_sub_group_id() * STOKER_SUB_GROUP_SIZE + lane;
  out[1] = stoker_sub_group_shuffle(value, (lane + 1) % STOKER_SUB_GROUP_SIZE);
  out[2] = stoker_sub_group_shuffle_xor((long)value << 33, STOKER_SUB_GROUP_SIZE - 1) >> 33;
  out[3] = stoker_sub_group_reduce_add(value);
  out[4] = stoker_sub_group_reduce_min((float)value);
  out[5] = stoker_sub_group_reduce_max((long)value);
  out[6] = stoker_sub_group_scan_inclusive_add((widest)value);
  out[7] = stoker_sub_group_ballot(value > 0);
  stoker_sub_group_barrier();
  out[8] = stoker_sub_group_any(value > 90);
  out[9] = stoker_sub_group_all(value > -90);
  out[10] = stoker_sub_group_reduce_max((uint)value);
  out[11] = STOKER_SUB_GROUP_SIZE;
}

// A device without 64-bit atomics still tests those of float.
#ifdef cl_khr_int64_base_atomics
#define WIDE(call) call
#else
#define WIDE(call)
#endif

kernel void global_atomics(global const int* in, global float* reals, global long* wide) {
  const int value = in[get_global_id(0)];
  stoker_atomic_add(reals, (float)value);
  stoker_atomic_min(reals + 1, (float)value);
  stoker_atomic_max(reals + 2, (float)value);
  WIDE(stoker_atomic_add(wide, (long)value << 32));
  WIDE(stoker_atomic_min(wide + 1, (long)value << 32));
  WIDE(stoker_atomic_max((global ulong*)wide + 2, (ulong)abs(value) << 32));
}

kernel void local_atomics(global const int* in, global float* reals, global long* wide) {
  local float real_sum;
  local long wide_sum;
  if (get_local_id(0) == 0) real_sum = wide_sum = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  stoker_atomic_add(&real_sum, (float)in[get_global_id(0)]);
  WIDE(stoker_atomic_add(&wide_sum, (long)in[get_global_id(0)] << 32));
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;
  stoker_atomic_add(reals, real_sum);
  WIDE(stoker_atomic_add(wide, wide_sum));
}

#if defined(cl_khr_fp64) && defined(cl_khr_int64_base_atomics)
// Every item adds `step` to its group's count and to the whole's, and keeps what it found in each.
kernel void double_atomics(double step, global double* total, global double2* found) {
  local double in_group;
  if (get_local_id(0) == 0) in_group = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  found[get_global_id(0)] =
      (double2)(stoker_atomic_add(total, step), stoker_atomic_add(&in_group, step));
}
#endif

// A product of 16 rows of 64 bytes. The left operand comes from global memory and the right from
// local. It is stored twice: whole, and element by element.
#define TILES(name, T, S, depth)                                                          \
  kernel void tiles_##name(global const T* a, global const uint* b, global S* out) {      \
    local uint staged[16 * 16] __attribute__((aligned(16)));                              \
    for (uint i = get_local_id(0); i < 16 * 16; i += get_local_size(0)) staged[i] = b[i]; \
    barrier(CLK_LOCAL_MEM_FENCE);                                                         \
    stoker_sums_##S sums;                                                                 \
    stoker_tile_clear(&sums);                                                             \
    for (uint k = 0; k < 2 * depth; k += depth) {                                         \
      stoker_left_##name left;                                                            \
      stoker_right_##name right;                                                          \
      stoker_tile_load(&left, a + k, 2 * depth);                                          \
      stoker_tile_load(&right, (local T*)staged + k, 2 * depth);                          \
      stoker_tile_product(&sums, &left, &right);                                          \
    }                                                                                     \
    stoker_tile_store(out, 16, &sums);                                                    \
    for (uint i = 0; i < STOKER_TILE_SHARE; ++i) {                                        \
      out[256 + stoker_tile_row(i) * 16 + stoker_tile_column(i)] = sums.at[i];            \
    }                                                                                     \
  }

TILES(char, char, int, 32)
TILES(uchar, uchar, int, 32)
TILES(half, half, float, 16)
TILES(tf32, float, float, 8)
TILES(float, float, float, 8)
