// out[m][n] = dot(left[m], right[n]). The depth is a multiple of 16. Each sum is made in the order
// of the depth, wherever its row lies, so a particle's result does not depend on its batch.

void store_inside(global float* out, const stoker_sums_float* sums, uint top, uint side, uint rows,
                  uint columns) {
  out += (size_t)top * columns + side;
  if (top + 16 <= rows && side + 16 <= columns) {
    stoker_tile_store(out, columns, sums);
    return;
  }
#if !STOKER_CPU
#pragma unroll
#endif
  for (uint at = 0; at < STOKER_TILE_SHARE; ++at) {
    const uint row = stoker_tile_row(at), column = stoker_tile_column(at);
    if (top + row < rows && side + column < columns)
      out[(size_t)row * columns + column] = sums->at[at];
  }
}

#if LANES == 1

// An item has 128 rows and 16 columns. Both operands have room for whole tiles.
kernel void multiply(global const float* left, global const float* right, uint rows, uint columns,
                     uint depth, global float* out) {
  const uint top = get_group_id(1) * 128, side = get_group_id(0) * 16;
  const uint tiles = min((rows - top + 15) / 16, 8u);
  stoker_sums_float sums[8];
  for (uint tile = 0; tile < tiles; ++tile) stoker_tile_clear(sums + tile);
  for (uint k = 0; k < depth; k += 16) {
    RIGHT kept[2];
    stoker_tile_load(kept, right + (size_t)side * depth + k, depth);
    stoker_tile_load(kept + 1, right + (size_t)side * depth + k + 8, depth);
    for (uint tile = 0; tile < tiles; ++tile) {
      for (uint part = 0; part < 2; ++part) {
        LEFT streamed;
        stoker_tile_load(&streamed, left + (size_t)(top + tile * 16) * depth + k + part * 8, depth);
        stoker_tile_product(sums + tile, &streamed, kept + part);
      }
    }
  }
  for (uint tile = 0; tile < tiles; ++tile)
    store_inside(out, sums + tile, top + tile * 16, side, rows, columns);
}

#else

// A group has 128 rows and 128 columns, and fetches the next 16 of the depth as it multiplies. It
// is eight sub-groups, or four where eight would be over 256 items. Each has DOWN by 2 tiles.
kernel void multiply(global const float* left, global const float* right, uint rows, uint columns,
                     uint depth, global float* out) {
  enum { SUB_GROUPS = LANES > 32 ? 4 : 8, DOWN = 32 / SUB_GROUPS };
  enum { ITEMS = SUB_GROUPS * LANES, TURNS = 512 / ITEMS, PITCH = 20 };
  local float4 lefts[128 * PITCH / 4], rights[128 * PITCH / 4];
  const uint top = get_group_id(1) * 128, side = get_group_id(0) * 128, item = get_local_id(0);
  const uint own_top = stoker_sub_group_id() / 4 * 64, own_side = stoker_sub_group_id() % 4 * 32;
  stoker_sums_float sums[DOWN][2];
#pragma unroll
  for (uint at = 0; at < 2 * DOWN; ++at) stoker_tile_clear(&sums[at / 2][at % 2]);
  for (uint k = 0; k <= depth; k += 16) {
    float4 next[TURNS][2];
#pragma unroll
    for (uint turn = 0; turn < TURNS; ++turn) {
      const uint line = (turn * ITEMS + item) / 4, place = min(k, depth - 16) + item % 4 * 4;
      next[turn][0] =
          *(global const float4*)(left + (size_t)min(top + line, rows - 1) * depth + place);
      next[turn][1] =
          *(global const float4*)(right + (size_t)min(side + line, columns - 1) * depth + place);
    }
#pragma unroll
    for (uint part = 0; part < 16; part += 8) {
      if (k == 0) break;
      RIGHT kept[2];
      stoker_tile_load(kept, (local float*)rights + own_side * PITCH + part, PITCH);
      stoker_tile_load(kept + 1, (local float*)rights + (own_side + 16) * PITCH + part, PITCH);
#pragma unroll
      for (uint tile = 0; tile < DOWN; ++tile) {
        LEFT streamed;
        stoker_tile_load(&streamed, (local float*)lefts + (own_top + tile * 16) * PITCH + part,
                         PITCH);
        stoker_tile_product(&sums[tile][0], &streamed, kept);
        stoker_tile_product(&sums[tile][1], &streamed, kept + 1);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint turn = 0; turn < TURNS; ++turn) {
      const uint place = (turn * ITEMS + item) / 4 * (PITCH / 4) + item % 4;
      lefts[place] = next[turn][0];
      rights[place] = next[turn][1];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (uint at = 0; at < 2 * DOWN; ++at)
    store_inside(out, &sums[at / 2][at % 2], top + own_top + at / 2 * 16,
                 side + own_side + at % 2 * 16, rows, columns);
}

#endif
