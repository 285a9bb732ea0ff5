// |q - r|^2 = |q|^2 + |r|^2 - 2 q.r, and |q|^2 does not change which r is nearest. The products q.r
// are tile products of bytes, so every sum is exact. Rows have STRIDE bytes, and `norms` has |r|^2
// for each.

#define STEPS (STRIDE / 32)

// The best reference seen at each of an item's places in a tile of sums.
typedef struct {
  int scores[STOKER_TILE_SHARE];
  uint indices[STOKER_TILE_SHARE];
} nearest_so_far;

void forget(nearest_so_far* nearest) {
  for (uint i = 0; i < STOKER_TILE_SHARE; ++i) nearest->scores[i] = nearest->indices[i] = INT_MAX;
}

void consider(nearest_so_far* nearest, uint i, int score, uint index) {
  nearest->indices[i] = score < nearest->scores[i] ? index : nearest->indices[i];
  nearest->scores[i] = min(score, nearest->scores[i]);
}

// The least key has the least score and, among equal scores, the least index.
void offer(global long* best, uint query, uint count, const nearest_so_far* nearest, uint i) {
  const long key = upsample(nearest->scores[i], nearest->indices[i]);
  if (query < count) stoker_atomic_min(best + query, key);
}

// The references are cut into runs of blocks, one for each group along the second dimension.
uint run_start(uint run, uint blocks) {
  return (uint)(run * (ulong)blocks / get_num_groups(1)) * BLOCK;
}

#if FOR_GPU

// A group shares a block in local memory, 64 bytes of each row at a time. It is eight sub-groups,
// or four where eight would be over 256 items, and each takes TILES tiles of queries by 64
// references. The next bytes are fetched while the current ones are multiplied.
#define SUB_GROUPS (STOKER_SUB_GROUP_SIZE > 32 ? 4 : 8)
#define TILES (16 / SUB_GROUPS)
#define GROUP (SUB_GROUPS * STOKER_SUB_GROUP_SIZE)
// Sums stay in a GPU's registers only if these loops unroll. A CPU's compiler would take minutes.
#if STOKER_GPU
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("nounroll")
#endif
#define PITCH 80  // bytes; the padding spreads a tile's rows over the memory banks
#define FETCHES (BLOCK * 4 / GROUP)
// With room for two copies, one is written while the other is read, which saves a barrier.
#define COPIES (STOKER_LOCAL_MEMORY_BYTES >= 4 * BLOCK * PITCH ? 2 : 1)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void search(
    global const uchar* queries, uint count, global const uchar* references,
    global const int* norms, uint blocks, global long* best) {
  local uint4 staged[COPIES][2][BLOCK][PITCH / 16];
  const uint first_query = get_group_id(0) * BLOCK;
  const uint my_query = stoker_sub_group_id() / 2 * (16 * TILES);
  const uint my_reference = stoker_sub_group_id() % 2 * 64;

  nearest_so_far nearest[TILES];
  for (uint q = 0; q < TILES; ++q) forget(&nearest[q]);

  uint side = 0;
  const uint end = run_start(get_group_id(1) + 1, blocks);
  for (uint first = run_start(get_group_id(1), blocks); first < end; first += BLOCK) {
    stoker_sums_int sums[TILES][4];
    for (uint tile = 0; tile < 4 * TILES; ++tile) stoker_tile_clear(&sums[tile / 4][tile % 4]);

    for (uint step = 0; step <= STRIDE / 64; ++step, side ^= COPIES - 1) {
      uint4 fetched[2][FETCHES];
      for (uint f = 0; f < FETCHES && step < STRIDE / 64; ++f) {
        const uint at = f * GROUP + get_local_id(0);
        const uint offset = at / 4 * STRIDE + step * 64 + at % 4 * 16;
        fetched[0][f] = *(global const uint4*)(queries + (size_t)first_query * STRIDE + offset);
        fetched[1][f] = *(global const uint4*)(references + (size_t)first * STRIDE + offset);
      }
      for (uint part = 0; part < 4 && step > 0; part += 2) {
        stoker_left_uchar left[TILES];
        for (uint q = 0; q < TILES; ++q) {
          stoker_tile_load(&left[q],
                           (local uchar*)&staged[side ^ (COPIES - 1)][0][my_query + 16 * q][part],
                           PITCH);
        }
        UNROLL
        for (uint r = 0; r < 4; ++r) {
          stoker_right_uchar right;
          stoker_tile_load(
              &right, (local uchar*)&staged[side ^ (COPIES - 1)][1][my_reference + 16 * r][part],
              PITCH);
          UNROLL
          for (uint q = 0; q < TILES; ++q) stoker_tile_product(&sums[q][r], &left[q], &right);
        }
      }
      if (COPIES == 1) barrier(CLK_LOCAL_MEM_FENCE);
      for (uint f = 0; f < FETCHES && step < STRIDE / 64; ++f) {
        const uint at = f * GROUP + get_local_id(0);
        for (uint operand = 0; operand < 2; ++operand)
          staged[side][operand][at / 4][at % 4] = fetched[operand][f];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLL
    for (uint tile = 0; tile < 4 * TILES; ++tile) {
      const uint q = tile / 4;
      for (uint i = 0; i < STOKER_TILE_SHARE; ++i) {
        const uint index = first + my_reference + tile % 4 * 16 + stoker_tile_column(i);
        consider(&nearest[q], i, norms[index] - 2 * sums[q][tile % 4].at[i], index);
      }
    }
  }

  UNROLL
  for (uint at = 0; at < TILES * STOKER_TILE_SHARE; ++at) {
    const uint q = at / STOKER_TILE_SHARE;
    const uint i = at % STOKER_TILE_SHARE;
    offer(best, first_query + my_query + 16 * q + stoker_tile_row(i), count, &nearest[q], i);
  }
}

#else

// One sub-group keeps a block of queries as tiles, in its core's cache, and streams the references
// past them.
kernel __attribute__((reqd_work_group_size(STOKER_SUB_GROUP_SIZE, 1, 1))) void search(
    global const uchar* queries, uint count, global const uchar* references,
    global const int* norms, uint blocks, global long* best) {
  const uint first_query = get_group_id(0) * BLOCK;
  stoker_right_uchar right[STEPS][BLOCK / 16];
  for (uint q = 0; q < BLOCK / 16; ++q) {
    for (uint step = 0; step < STEPS; ++step) {
      stoker_tile_load(&right[step][q],
                       queries + (size_t)(first_query + 16 * q) * STRIDE + 32 * step, STRIDE);
    }
  }
  nearest_so_far nearest[BLOCK / 16];
  for (uint q = 0; q < BLOCK / 16; ++q) forget(&nearest[q]);

  const uint end = run_start(get_group_id(1) + 1, blocks);
  for (uint first = run_start(get_group_id(1), blocks); first < end; first += 16) {
    stoker_left_uchar left[STEPS];
    for (uint step = 0; step < STEPS; ++step) {
      stoker_tile_load(&left[step], references + (size_t)first * STRIDE + 32 * step, STRIDE);
    }
    stoker_sums_int sums[BLOCK / 16];
    for (uint q = 0; q < BLOCK / 16; ++q) stoker_tile_clear(&sums[q]);
    for (uint step = 0; step < STEPS; ++step) {
      for (uint q = 0; q < BLOCK / 16; ++q)
        stoker_tile_product(&sums[q], &left[step], &right[step][q]);
    }
    int my_norms[STOKER_TILE_SHARE];
    for (uint i = 0; i < STOKER_TILE_SHARE; ++i) my_norms[i] = norms[first + stoker_tile_row(i)];
    for (uint q = 0; q < BLOCK / 16; ++q) {
      for (uint i = 0; i < STOKER_TILE_SHARE; ++i) {
        consider(&nearest[q], i, my_norms[i] - 2 * sums[q].at[i], first + stoker_tile_row(i));
      }
    }
  }
  for (uint q = 0; q < BLOCK / 16; ++q) {
    for (uint i = 0; i < STOKER_TILE_SHARE; ++i)
      offer(best, first_query + 16 * q + stoker_tile_column(i), count, &nearest[q], i);
  }
}

#endif
