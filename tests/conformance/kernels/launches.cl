#include "widest.h"

size_t linear_id(void) {
  return get_global_id(0) +
         get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
}

// Each item adds to its own cell, so a missing, repeated or extra item shows.
kernel void visit(global uint* cells, global ulong* sizes) {
  cells[linear_id()] += 1;
  if (linear_id() != 0) return;
  for (uint d = 0; d < 4; ++d) sizes[d] = d < 3 ? get_global_size(d) : get_work_dim();
}

kernel void visit_by_group(global uint* cells) {
  size_t at = 0;
  for (int d = 2; d >= 0; --d) {
    at = (at * get_num_groups(d) + get_group_id(d)) * get_local_size(d) + get_local_id(d);
  }
  cells[at] += at == linear_id() ? 1 : 100;
}

// Each item writes its global id and the offset, in every dimension.
kernel void visit_from_offset(global ulong* cells) {
  size_t at = 0;
  for (int d = 2; d >= 0; --d)
    at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
  for (uint d = 0; d < 3; ++d)
    vstore2((ulong2)(get_global_id(d), get_global_offset(d)), 3 * at + d, cells);
}

// Marks one item in every 2^24, and the last.
kernel void sample(global ulong* seen) {
  const size_t id = get_global_id(0);
  if (id % (1 << 24) == 0) seen[1 + (id >> 24)] = id + 1;
  if (id + 1 >= get_global_size(0)) seen[0] = id + 1;
}

kernel void reverse_in_groups(global int* values, local int* first, local int4* second) {
  const size_t me = get_local_id(0);
  first[me] = values[get_global_id(0)];
  second[me] = 1000;
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = first[get_local_size(0) - 1 - me] + second[0].w;
}

// `mine` is each item's own pointer, although it is declared beside the group's array.
kernel __attribute__((reqd_work_group_size(2 * 8, 1, 1))) void rotate_in_groups(
    global int* values) {
  local int tile[16], *mine, shift;
  local int* next = &tile[(get_local_id(0) + 1) % 16];
  mine = tile + get_local_id(0);
  *mine = values[get_global_id(0)];
  if (get_local_id(0) == 0) shift = 100;
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = *next + shift + (*mine - tile[get_local_id(0)]);
}

kernel __attribute__((reqd_work_group_size(8, 1, 1))) void copy_by_group(global const int* in,
                                                                         global int* out) {
  local int tile[4];
  event_t copied = async_work_group_strided_copy(tile, in + get_group_id(0) * 8, 4, 2, 0);
  wait_group_events(1, &copied);
  copied = async_work_group_copy(out + get_group_id(0) * 4, tile, 4, 0);
  wait_group_events(1, &copied);
}

typedef struct {
  char tag;
  float2 pair;
  long big;
} record;
typedef global float* floats;

kernel void take_values(const floats out, char a, ushort b, unsigned int c, long d, float e,
                        widest f, int4 g, record h) {
  const float all[] = {a, b, c, d, e, f, g.w, h.tag, h.pair.y, h.big};
  for (int i = 0; i < 10; ++i) out[i] = all[i];
}

kernel void look_up(global int* const restrict out, constant int* table, constant int* more,
                    global const int in[]) {
  const size_t i = get_global_id(0);
  out[i] = table[in[i]] + more[0];
}

kernel void double_vectors(global float4* values) { values[get_global_id(0)] *= 2; }

kernel void is_null(global int* answer, global const int* maybe) { *answer = maybe == 0; }

// Takes a while, and only then copies.
kernel void slow_copy(global const uint* in, global uint* out, uint rounds) {
  uint x = 1;
  for (uint round = 0; round < rounds; ++round) x = (x * 1664525U + 1013904223U) ^ (x >> 7);
  out[get_global_id(0)] = in[get_global_id(0) + (x == 0)];
}

kernel void arithmetic(global const float* a, global const float* b, global float* out) {
  const size_t i = get_global_id(0);
  vstore3((float3)(a[i] * b[i] - a[i], a[i] / b[i], sqrt(a[i])), i, out);
}

kernel void has_wide_atomics(global int* answer) {
#ifdef cl_khr_int64_base_atomics
  *answer = 1;
#endif
}
