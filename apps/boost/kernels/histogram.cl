// Sums of gradients and hessians for each cell, which is a value of a column's byte.

#if FOR_CPU

// An item sums a tile of rows over a band of columns that its core's cache holds. The range is the
// bands by the tiles.
kernel void histogram(global const Plan* plan, global const Build* builds,
                      global const Split* splits, uint parts, global const uchar* bins, uint stride,
                      uint most_added, uint stored_below, uint slot_cells, Window window, uint rows,
                      global const uint* lists, global const int2* gradients,
                      global long2* histograms) {
  const Tile tile = find_tile(get_group_id(1), parts, stored_below, plan, builds, splits);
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

// A group sums a tile of rows over a block of 16 columns, in 32 bits, as only those atomics are
// native in local memory. There are 32 sums for each byte: the columns' gradients, and then their
// hessians.
#define SUMS (CELLS_A_COLUMN * 32)

typedef struct {
  // Each starts from `start`, which is 2^31 less the most that a row adds. So the sums that one
  // more row could make wrap round all lie together, at the top of the unsigned numbers.
  local uint* sums;
  uint start;
  // The rare sum that wraps carries into the histogram. If the tile is stored, the wraps are
  // counted here instead, in a byte for each sum that starts from 128.
  local uint* wraps;
  global long* histogram;
} Block;

int amount_in(Block block, uint sum) { return (int)(sum - block.start); }

global long* in_histogram(Block block, uint place) {
  return block.histogram + (place % 16 * CELLS_A_COLUMN + place / 32) * 2 + place / 16 % 2;
}

void carry(Block block, uint place, int old, int value) {
  const int sum = (int)((uint)old + (uint)value), sign = value < 0 ? -1 : 1;
  if (((old ^ sum) & (value ^ sum)) >= 0) return;
  if (STORES_TILES && block.wraps) {
    atomic_add(block.wraps + place / 4, (uint)sign << place % 4 * 8);
  } else {
    stoker_atomic_add(in_histogram(block, place), sign * 0x100000000l);
  }
}

// Each of 32 lanes takes its row's 16 gradients and 16 hessians in another order, so that no two
// meet in a bank.
__attribute__((always_inline)) void add_row(Block block, uint4 bytes, int2 pair) {
  const uint bank = get_local_id(0) % 32;
  const int one = bank < 16 ? pair.x : pair.y, other = bank < 16 ? pair.y : pair.x;
  if (bank & 4) bytes = (uint4)(bytes.y, bytes.x, bytes.w, bytes.z);
  if (bank & 8) bytes = (uint4)(bytes.z, bytes.w, bytes.x, bytes.y);
  const uint words[4] = {bytes.x, bytes.y, bytes.z, bytes.w};
  local uchar* sums = (local uchar*)block.sums;
#pragma unroll
  for (uint word = 0; word < 4; ++word) {
    uint offsets[4], olds[4][2], highest = 0;
#pragma unroll
    for (uint k = 0; k < 4; ++k) {
      // The rotation leaves the byte times 128, which is where its sums start, in bytes.
      const uint first = rotate(words[word], 7 - 8 * ((k ^ bank) & 3)) & 255 * 128;
      offsets[k] = (first | bank * 4) ^ (word * 4 + k) * 4;
      olds[k][0] = atomic_add((local uint*)(sums + offsets[k]), (uint)one);
      olds[k][1] = atomic_add((local uint*)(sums + (offsets[k] ^ 64)), (uint)other);
      highest = max(highest, max(olds[k][0], olds[k][1]));
    }
    if (highest < 2 * block.start) continue;
#pragma unroll
    for (uint k = 0; k < 4; ++k) {
      carry(block, offsets[k] / 4, amount_in(block, olds[k][0]), one);
      carry(block, offsets[k] / 4 ^ 16, amount_in(block, olds[k][1]), other);
    }
  }
}

// The range is the blocks by the tiles. A stored tile's rows add less than 2^38 to a sum.
kernel void histogram(global const Plan* plan, global const Build* builds,
                      global const Split* splits, uint parts, global const uchar* bins, uint stride,
                      uint most_added, uint stored_below, uint slot_cells, Window window, uint rows,
                      global const uint* lists, global const int2* gradients,
                      global long* histograms) {
  local uint sums[SUMS + (STORES_TILES ? SUMS / 4 : 0)];
  const Tile tile = find_tile(get_group_id(1), parts, stored_below, plan, builds, splits);
  if (tile.begin == tile.end && !tile.is_stored) return;
  const uint item = get_local_id(0), items = get_local_size(0);
  const uint first_column = get_group_id(0) * COLUMNS_A_BLOCK;
  histograms +=
      ((size_t)(plan->first_slot + tile.build) * slot_cells + first_column * CELLS_A_COLUMN) * 2;
  const Block block = {sums, 0x80000000u - most_added, tile.is_stored ? sums + SUMS : 0,
                       histograms};
  for (uint at = item; at < SUMS; at += items) sums[at] = block.start;
  for (uint at = item; tile.is_stored && at < SUMS / 4; at += items) block.wraps[at] = 0x80808080u;
  barrier(CLK_LOCAL_MEM_FENCE);

  if (tile.begin + item < tile.end) {
    // Each row is fetched while the one before it is summed.
    bins += window.first_column + first_column;
    const uint last = tile.end - 1;
    uint row = ROW_AT(lists, rows, tile.depth, tile.begin + item);
    uint4 next_bytes = *(global const uint4*)(bins + (size_t)row * stride);
    int2 next_pair = gradients[row];
    row = ROW_AT(lists, rows, tile.depth, min(tile.begin + item + items, last));
    for (uint at = tile.begin + item; at < tile.end; at += items) {
      const uint4 bytes = next_bytes;
      const int2 pair = next_pair;
      next_bytes = *(global const uint4*)(bins + (size_t)row * stride);
      next_pair = gradients[row];
      row = ROW_AT(lists, rows, tile.depth, min(at + 2 * items, last));
      if (pair.y != 0) add_row(block, bytes, pair);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Neighbours take four cells of four columns: whole sectors, and few conflicts.
  for (uint at = item; at < SUMS; at += items) {
    const uint which = at & 1, cell = (at >> 1 & 3) | (at >> 7 << 2), column = at >> 3 & 15;
    const uint place = cell * 32 + which * 16 + column;
    const long sum = amount_in(block, sums[place]);
    if (STORES_TILES && tile.is_stored) {
      const long wraps = (long)(block.wraps[place / 4] >> place % 4 * 8 & 255) - 128;
      *in_histogram(block, place) = sum + wraps * 0x100000000l;
    } else if (sum != 0 && first_column + column < window.columns) {
      stoker_atomic_add(in_histogram(block, place), sum);
    }
  }
}

#endif
