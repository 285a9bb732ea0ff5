// One pass of a stable radix sort, by eight bits. `count_digits` counts the digits in each span of
// the keys, and `move_keys` moves each key to its place. No group waits for another. PLACE holds
// any index, and VALUE, if it is defined, what goes with a key.
//
// In the wide shape a span is a few tiles, and a group moves one tile. Groups that run together
// then write neighbouring places, and the cache joins their writes into whole lines. With a span
// for each group, a sort took half as long again on an H100.

#define DIGITS 256

// Flags, as in radix_sort.cpp.
#define COUNTS_ARE_SCANNED 1  // else each group adds them up, which is quicker for a few groups
#define VALUES_ARE_POSITIONS 2
#define DROPS_KEYS 4

// `flip` is 255 to sort downwards, else 0.
INLINE uint digit_of(KEY key, uint shift, uint flip) {
  return (uint)(ordered(key) >> shift) % DIGITS ^ flip;
}

// The counts lie digit by digit, so that a scan of them gives each span's first place for each.
INLINE ulong slot_of(uint digit, uint span, uint spans) { return (ulong)digit * spans + span; }

// The keys with this digit in the spans before this one. It adds those in all spans to `all`.
INLINE uint add_up_counts(global const PLACE* counts, uint digit, uint span, uint spans,
                          uint* all) {
  uint before = 0;
  for (uint other = 0; other < spans; ++other) {
    const uint count = counts[slot_of(digit, other, spans)];
    if (other < span) before += count;
    *all += count;
  }
  return before;
}

#ifdef VALUE
#define VALUE_PARAMETERS , global const VALUE *values, global VALUE *moved_values
#else
#define VALUE_PARAMETERS
#endif
// For each tile and digit, `earlier` has the count in the span's earlier tiles. It is not used if a
// span is one tile, or in the serial shape.
#define COUNT_PARAMETERS                                                             \
  global const KEY *keys, global PLACE *counts, global ushort *earlier, ulong count, \
      uint span_size, uint spans, uint shift, uint flip
#define MOVE_PARAMETERS COUNT_PARAMETERS, global KEY *moved_keys, uint flags VALUE_PARAMETERS

#if WIDE

// The first items of a group have a digit each.
#define TILE (GROUP * ITEMS)

KERNEL void count_digits(COUNT_PARAMETERS) {
  local uint tally[DIGITS];
  const uint item = get_local_id(0);
  const uint span = get_group_id(0);
  const ulong end = min((span + 1UL) * span_size, count);
  if (item < DIGITS) tally[item] = 0;
  for (ulong start = (ulong)span * span_size; start < end; start += TILE) {
    const uint size = size_from(start, end, TILE);
    KEY own[ITEMS];
    UNROLL for (uint k = 0; k < ITEMS; ++k) {
      own[k] = item + k * GROUP < size ? (keys + start + item)[k * GROUP] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < DIGITS && span_size != TILE) earlier[start / TILE * DIGITS + item] = tally[item];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint k = 0; k < ITEMS; ++k) {
      if (item + k * GROUP < size) atomic_inc(tally + digit_of(own[k], shift, flip));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < DIGITS) counts[slot_of(item, span, spans)] = tally[item];
}

// The sum of `value` over the items before this one, for the items that have a digit. Every item
// calls it, and a barrier must pass before `totals` is reused.
INLINE uint sum_before(uint value, local uint* totals) {
  const uint inclusive = stoker_sub_group_scan_inclusive_add(value);
  if (stoker_sub_group_lane() == LANES - 1) totals[stoker_sub_group_id()] = inclusive;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint sum = inclusive - value;
  UNROLL for (uint other = 0; other < DIGITS / LANES - 1; ++other) {
    if (other < stoker_sub_group_id()) sum += totals[other];
  }
  return sum;
}

// The lanes that have the same digit as this one.
INLINE LaneMask lanes_like(uint digit) {
  LaneMask alike = (LaneMask)-1 >> (8 * sizeof(LaneMask) - LANES);
  UNROLL for (uint bit = 1; bit < DIGITS; bit *= 2) {
    const LaneMask ones = stoker_sub_group_ballot(digit & bit);
    alike &= digit & bit ? ones : ~ones;
  }
  return alike;
}

// Each tile is first sorted in local memory, so that neighbouring lanes write neighbouring places.
KERNEL void move_keys(MOVE_PARAMETERS) {
  local ushort tallies[SUB_GROUPS][DIGITS];
  local uint totals[SUB_GROUPS];
  local PLACE displacements[DIGITS];  // from a key's place in the sorted tile to that in the output
  local WIDEST sorted_tile[TILE];
  const uint lane = stoker_sub_group_lane();
  const uint sub_group = stoker_sub_group_id();
  const uint item = sub_group * LANES + lane;
  local ushort* const tally = tallies[sub_group];

  const uint tile = get_group_id(0);
  const ulong start = (ulong)tile * TILE;
  const uint size = size_from(start, count, TILE);
  const uint first = sub_group * ITEMS * LANES + lane;
  KEY own[ITEMS];
  UNROLL for (uint k = 0; k < ITEMS; ++k) {
    own[k] = first + k * LANES < size ? (keys + start + first)[k * LANES] : 0;
  }

  // Where this tile's first key goes whose digit is this item's number.
  PLACE first_place = 0;
  uint all = 0;
  if (item < DIGITS) {
    const uint span = tile / (span_size / TILE);
    first_place = flags & COUNTS_ARE_SCANNED ? counts[slot_of(item, span, spans)]
                                             : add_up_counts(counts, item, span, spans, &all);
    if (span_size != TILE) first_place += earlier[(ulong)tile * DIGITS + item];
  }
  if (!(flags & COUNTS_ARE_SCANNED)) first_place += sum_before(all, totals);
  UNROLL for (uint digit = 0; digit < DIGITS; digit += LANES) tally[digit + lane] = 0;
  stoker_sub_group_barrier();

  // A key's digit, times 2^16, plus its rank among the sub-group's keys with that digit. The
  // padding of a last tile has the last digit, so it sorts to the end.
  uint ranks[ITEMS];
  UNROLL for (uint k = 0; k < ITEMS; ++k) {
    const uint digit = first + k * LANES < size ? digit_of(own[k], shift, flip) : DIGITS - 1;
    const LaneMask alike = lanes_like(digit);
    const uint rank = tally[digit] + popcount(alike & lanes_below(lane));
    stoker_sub_group_barrier();
    const bool is_last_alike = alike >> lane == 1;
    if (is_last_alike) tally[digit] = rank + 1;
    stoker_sub_group_barrier();
    ranks[k] = digit << 16 | rank;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  uint in_tile = 0;
  if (item < DIGITS) {
    UNROLL for (uint other = 0; other < SUB_GROUPS; ++other) in_tile += tallies[other][item];
  }
  uint place = sum_before(in_tile, totals);
  if (item < DIGITS) {
    displacements[item] = first_place - place;
    UNROLL for (uint other = 0; other < SUB_GROUPS; ++other) {
      const uint in_sub_group = tallies[other][item];
      tallies[other][item] = place;
      place += in_sub_group;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  UNROLL for (uint k = 0; k < ITEMS; ++k) {
    ranks[k] = tally[ranks[k] >> 16] + (ushort)ranks[k];
    sorted_tile[ranks[k]] = own[k];
  }
#ifdef VALUE
  VALUE own_values[ITEMS];
  UNROLL for (uint k = 0; k < ITEMS; ++k) {
    const bool reads = first + k * LANES < size && !(flags & VALUES_ARE_POSITIONS);
    own_values[k] = reads ? (values + start + first)[k * LANES] : start + first + k * LANES;
  }
#endif
  barrier(CLK_LOCAL_MEM_FENCE);

  PLACE places[ITEMS];
  const uint moved = flags & DROPS_KEYS ? 0 : size;
  UNROLL for (uint k = 0; k < ITEMS; ++k) {
    const uint offset = item + k * GROUP;
    const KEY key = sorted_tile[offset];
    places[k] = displacements[digit_of(key, shift, flip)] + offset;
    if (offset < moved) moved_keys[places[k]] = key;
  }
#ifdef VALUE
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (uint k = 0; k < ITEMS; ++k) sorted_tile[ranks[k]] = own_values[k];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (uint k = 0; k < ITEMS; ++k) {
    const uint offset = item + k * GROUP;
    if (offset < size) moved_values[places[k]] = sorted_tile[offset];
  }
#endif
}

#else

KERNEL void count_digits(COUNT_PARAMETERS) {
  local uint tally[DIGITS];
  const uint span = get_group_id(0);
  const ulong start = (ulong)span * span_size;
  const uint size = size_from(start, count, span_size);
  keys += start;
  for (uint digit = 0; digit < DIGITS; ++digit) tally[digit] = 0;
  for (uint offset = 0; offset < size; ++offset) ++tally[digit_of(keys[offset], shift, flip)];
  for (uint digit = 0; digit < DIGITS; ++digit) counts[slot_of(digit, span, spans)] = tally[digit];
}

KERNEL void move_keys(MOVE_PARAMETERS) {
  const uint span = get_group_id(0);
  PLACE next_places[DIGITS];
  uint all = 0;
  for (uint digit = 0; digit < DIGITS; ++digit) {
    const uint smaller = all;
    next_places[digit] = flags & COUNTS_ARE_SCANNED
                             ? counts[slot_of(digit, span, spans)]
                             : smaller + add_up_counts(counts, digit, span, spans, &all);
  }
  const ulong start = (ulong)span * span_size;
  const ulong end = start + size_from(start, count, span_size);
  for (ulong from = start; from < end; ++from) {
    const KEY key = keys[from];
    const PLACE place = next_places[digit_of(key, shift, flip)]++;
    if (!(flags & DROPS_KEYS)) moved_keys[place] = key;
#ifdef VALUE
    moved_values[place] = flags & VALUES_ARE_POSITIONS ? from : values[from];
#endif
  }
}

#endif
