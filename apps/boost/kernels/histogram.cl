// Sums of gradients and hessians for each cell, which is a value of a column's byte.

typedef struct {
  uint build, depth, begin, end;
  bool is_whole_build;
} Tile;

// Cuts the step's rows into about `parts` tiles, and one more for each build at most. A tile past
// the last is empty. Only the device knows the sizes, so every sub-group works this out.
Tile find_tile(uint tile, uint parts, global const Plan* plan, global const Build* builds,
               global const Split* splits) {
  const uint count = plan->builds;
  uint total = 0;
  for (uint at = LANE; at < count; at += LANES) {
    const uint2 range = rows_of(builds[at], splits);
    total += range.y - range.x;
  }
  const uint span = max(stoker_sub_group_reduce_add(total) / parts + 1, (uint)LEAST_TILE);
  Tile found = {0, 0, 0, 0, false};
  for (uint first = 0; first < count; first += LANES) {
    const uint2 range =
        first + LANE < count ? rows_of(builds[first + LANE], splits) : (uint2)(0, 0);
    const uint own = (range.y - range.x + span - 1) / span;
    const uint through = stoker_sub_group_scan_inclusive_add(own);
    const uint lane = stoker_sub_group_reduce_add((uint)(through <= tile));
    if (lane == LANES) {
      tile -= stoker_sub_group_shuffle(through, (uint)(LANES - 1));
      continue;
    }
    found.build = first + lane;
    found.depth = builds[found.build].depth;
    found.begin = stoker_sub_group_shuffle(range.x + (tile - (through - own)) * span, lane);
    found.end = min(found.begin + span, stoker_sub_group_shuffle(range.y, lane));
    found.is_whole_build = stoker_sub_group_shuffle(own, lane) == 1;
    break;
  }
  return found;
}

#if FOR_CPU

// An item sums a tile of rows over a band of columns that its core's cache holds. The range is the
// bands by the tiles.
kernel void histogram(global const Plan* plan, global const Build* builds,
                      global const Split* splits, uint parts, global const uchar* bins, uint stride,
                      uint slot_columns, Window window, uint rows, global const uint* lists,
                      global const int2* gradients, global long2* histograms) {
  const Tile tile = find_tile(get_group_id(1), parts, plan, builds, splits);
  if (tile.begin == tile.end) return;
  const uint first_column = get_group_id(0) * BAND;
  const uint width = min((uint)BAND, window.columns - first_column);
  // Columns are a little further apart than their cells, or they would all share cache sets.
  local long2 sums[BAND][CELLS_A_COLUMN + 4];
  for (uint column = 0; column < width; ++column) {
    for (uint cell = 0; cell < CELLS_A_COLUMN; ++cell) sums[column][cell] = (long2)(0, 0);
  }
  bins += window.first_column + first_column;
  // A run of rows is summed four columns at a time, while the next run is fetched.
  enum { RUN = 128 };
  for (uint first = tile.begin; first < tile.end; first += RUN) {
    const uint count = min((uint)RUN, tile.end - first);
    uint4 bytes[RUN][BAND / 16];
    int2 pairs[RUN];
    for (uint at = 0; at < count; ++at) {
      const uint row = ROW_AT(lists, rows, tile.depth, first + at);
      global const uint4* from = (global const uint4*)(bins + (size_t)row * stride);
      for (uint block = 0; block < BAND / 16; ++block)
        bytes[at][block] = from[block * 16 < width ? block : 0];
      pairs[at] = gradients[row];
    }
    uint ahead = first + RUN;
    const uint ahead_end = min(ahead + RUN, tile.end);
    for (uint column = 0; column < width; column += 4) {
      local long2* four = sums[column];
      for (uint at = 0; at < count; ++at) {
        if (at % 4 == 0 && ahead < ahead_end) {
          const uint row = ROW_AT(lists, rows, tile.depth, ahead);
          prefetch(bins + (size_t)row * stride, 1);
          prefetch(gradients + row, 1);
          ++ahead;
        }
        const uchar* cells = (const uchar*)bytes[at] + column;
        const long2 pair = (long2)(pairs[at].x, pairs[at].y);
#pragma unroll
        for (uint k = 0; k < 4; ++k) four[k * (CELLS_A_COLUMN + 4) + cells[k]] += pair;
      }
    }
  }
  histograms +=
      ((size_t)(plan->first_slot + tile.build) * slot_columns + first_column) * CELLS_A_COLUMN;
  for (uint column = 0; column < width; ++column) {
    for (uint cell = 0; cell < CELLS_A_COLUMN; ++cell) {
      const long2 sum = sums[column][cell];
      global long2* to = histograms + column * CELLS_A_COLUMN + cell;
      if (tile.is_whole_build) {
        *to += sum;
      } else if ((sum.x | sum.y) != 0) {
        stoker_atomic_add((global long*)to, sum.x);
        stoker_atomic_add((global long*)to + 1, sum.y);
      }
    }
  }
}

#else

// Negative if adding `value` to `old` wraps round.
int wraps(int old, int value) {
  const int sum = (int)((uint)old + (uint)value);
  return (old ^ sum) & (value ^ sum);
}

void carry(global long* to, int old, int value) {
  if (wraps(old, value) < 0) stoker_atomic_add(to, value < 0 ? -0x100000000l : 0x100000000l);
}

// A group sums a tile of rows over a block of 16 columns, in 32 bits, as only those atomics are
// native in local memory. The rare sum that wraps carries into the global one. Each of 32 lanes
// takes its row's 16 gradients and 16 hessians in another order, so that no two meet in a bank.
// The range is the blocks by the tiles.
kernel void histogram(global const Plan* plan, global const Build* builds,
                      global const Split* splits, uint parts, global const uchar* bins, uint stride,
                      uint slot_columns, Window window, uint rows, global const uint* lists,
                      global const int2* gradients, global long* histograms) {
  local int sums[CELLS_A_COLUMN * 32];
  const Tile tile = find_tile(get_group_id(1), parts, plan, builds, splits);
  if (tile.begin == tile.end) return;
  const uint item = get_local_id(0), items = get_local_size(0);
  for (uint at = item; at < CELLS_A_COLUMN * 32; at += items) sums[at] = 0;
  const uint first_column = get_group_id(0) * COLUMNS_A_BLOCK;
  histograms +=
      ((size_t)(plan->first_slot + tile.build) * slot_columns + first_column) * CELLS_A_COLUMN * 2;
  bins += window.first_column;
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint bank = item % 32, flip = bank / 16;
  for (uint at = tile.begin + item; at < tile.end; at += items) {
    const uint row = ROW_AT(lists, rows, tile.depth, at);
    uint4 bytes = *(global const uint4*)(bins + (size_t)row * stride + first_column);
    const int2 pair = gradients[row];
    if (pair.y == 0) continue;
    const int one = flip ? pair.y : pair.x, other = flip ? pair.x : pair.y;
    if (bank & 4) bytes = (uint4)(bytes.y, bytes.x, bytes.w, bytes.z);
    if (bank & 8) bytes = (uint4)(bytes.z, bytes.w, bytes.x, bytes.y);
    const uint words[4] = {bytes.x, bytes.y, bytes.z, bytes.w};
#pragma unroll
    for (uint word = 0; word < 4; ++word) {
      uint cells[4];
      int olds[4][2], any = 0;
#pragma unroll
      for (uint k = 0; k < 4; ++k) {
        cells[k] = words[word] >> 8 * ((k ^ bank) & 3) & 255;
        const uint place = cells[k] * 32 + ((word * 4 + k) ^ bank);
        olds[k][0] = atomic_add(&sums[place], one);
        olds[k][1] = atomic_add(&sums[place ^ 16], other);
        any |= wraps(olds[k][0], one) | wraps(olds[k][1], other);
      }
      if (any >= 0) continue;
#pragma unroll
      for (uint k = 0; k < 4; ++k) {
        global long* to =
            histograms + (((word * 4 + k) ^ bank) % 16 * CELLS_A_COLUMN + cells[k]) * 2;
        carry(to + flip, olds[k][0], one);
        carry(to + 1 - flip, olds[k][1], other);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Neighbours take four cells of four columns: whole sectors, and few conflicts.
  for (uint at = item; at < CELLS_A_COLUMN * 32; at += items) {
    const uint which = at & 1, cell = (at >> 1 & 3) | (at >> 7 << 2), column = at >> 3 & 15;
    const int sum = sums[cell * 32 + which * 16 + column];
    if (sum != 0 && first_column + column < window.columns)
      stoker_atomic_add(histograms + (column * CELLS_A_COLUMN + cell) * 2 + which, (long)sum);
  }
}

#endif
