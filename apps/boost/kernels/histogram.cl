// Sums of gradients and hessians for each cell, which is a value of a column's byte.

#if FOR_CPU

// An item sums a tile of rows over a band of columns that its core's cache holds. The range is the
// bands by the tiles.
kernel void histogram(global const Plan* plan, global const Build* builds,
                      global const Split* splits, uint parts, global const uchar* bins, uint stride,
                      uint most_added, uint slot_cells, Window window, uint rows,
                      global const uint* lists, global const int2* gradients,
                      global long2* histograms) {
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
      (size_t)(plan->first_slot + tile.build) * slot_cells + first_column * CELLS_A_COLUMN;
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

// A sum in local memory starts from `start`, which is 2^31 less the most that a row adds. So the
// sums that one more row could make wrap round all lie together, at the top of the unsigned
// numbers.
int amount_in(uint sum, uint start) { return (int)(sum - start); }

// If adding `value` to `old` wrapped round, the global sum makes up for it.
void carry(global long* to, int old, int value) {
  const int sum = (int)((uint)old + (uint)value);
  if (((old ^ sum) & (value ^ sum)) < 0)
    stoker_atomic_add(to, value < 0 ? -0x100000000l : 0x100000000l);
}

// A group sums a tile of rows over a block of 16 columns, in 32 bits, as only those atomics are
// native in local memory. The rare sum that wraps carries into the global one. Each of 32 lanes
// takes its row's 16 gradients and 16 hessians in another order, so that no two meet in a bank.
// The range is the blocks by the tiles.
kernel void histogram(global const Plan* plan, global const Build* builds,
                      global const Split* splits, uint parts, global const uchar* bins, uint stride,
                      uint most_added, uint slot_cells, Window window, uint rows,
                      global const uint* lists, global const int2* gradients,
                      global long* histograms) {
  // For each byte, the columns' gradients and then their hessians.
  local uint sums[CELLS_A_COLUMN * 32];
  const Tile tile = find_tile(get_group_id(1), parts, plan, builds, splits);
  if (tile.begin == tile.end) return;
  const uint item = get_local_id(0), items = get_local_size(0), start = 0x80000000u - most_added;
  for (uint at = item; at < CELLS_A_COLUMN * 32; at += items) sums[at] = start;
  const uint first_column = get_group_id(0) * COLUMNS_A_BLOCK;
  histograms +=
      ((size_t)(plan->first_slot + tile.build) * slot_cells + first_column * CELLS_A_COLUMN) * 2;
  bins += window.first_column + first_column;
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint bank = item % 32, flip = bank / 16;
  // Each row is fetched while the one before it is summed.
  const uint last = tile.end - 1;
  uint row = ROW_AT(lists, rows, tile.depth, min(tile.begin + item, last));
  uint4 next_bytes = *(global const uint4*)(bins + (size_t)row * stride);
  int2 next_pair = gradients[row];
  row = ROW_AT(lists, rows, tile.depth, min(tile.begin + item + items, last));
  for (uint at = tile.begin + item; at < tile.end; at += items) {
    uint4 bytes = next_bytes;
    const int2 pair = next_pair;
    next_bytes = *(global const uint4*)(bins + (size_t)row * stride);
    next_pair = gradients[row];
    row = ROW_AT(lists, rows, tile.depth, min(at + 2 * items, last));
    if (pair.y == 0) continue;
    const int one = flip ? pair.y : pair.x, other = flip ? pair.x : pair.y;
    if (bank & 4) bytes = (uint4)(bytes.y, bytes.x, bytes.w, bytes.z);
    if (bank & 8) bytes = (uint4)(bytes.z, bytes.w, bytes.x, bytes.y);
    const uint words[4] = {bytes.x, bytes.y, bytes.z, bytes.w};
#pragma unroll
    for (uint word = 0; word < 4; ++word) {
      uint offsets[4], olds[4][2], highest = 0;
#pragma unroll
      for (uint k = 0; k < 4; ++k) {
        // The rotation leaves the byte times 128, which is where its sums start, in bytes.
        const uint first = rotate(words[word], 7 - 8 * ((k ^ bank) & 3)) & 255 * 128;
        offsets[k] = (first | bank * 4) ^ (word * 4 + k) * 4;
        olds[k][0] = atomic_add((local uint*)((local uchar*)sums + offsets[k]), (uint)one);
        olds[k][1] = atomic_add((local uint*)((local uchar*)sums + (offsets[k] ^ 64)), (uint)other);
        highest = max(highest, max(olds[k][0], olds[k][1]));
      }
      if (highest < 2 * start) continue;
#pragma unroll
      for (uint k = 0; k < 8; ++k) {
        const uint place = offsets[k / 2] / 4 ^ k % 2 * 16;
        carry(histograms + (place % 16 * CELLS_A_COLUMN + place / 32) * 2 + place / 16 % 2,
              amount_in(olds[k / 2][k % 2], start), k % 2 ? other : one);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Neighbours take four cells of four columns: whole sectors, and few conflicts.
  for (uint at = item; at < CELLS_A_COLUMN * 32; at += items) {
    const uint which = at & 1, cell = (at >> 1 & 3) | (at >> 7 << 2), column = at >> 3 & 15;
    const long sum = amount_in(sums[cell * 32 + which * 16 + column], start);
    if (sum != 0 && first_column + column < window.columns)
      stoker_atomic_add(histograms + (column * CELLS_A_COLUMN + cell) * 2 + which, sum);
  }
}

#endif
