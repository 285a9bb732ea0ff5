// One pass of a stable radix sort, by eight bits. Each group has a span of the keys.
// `count_digits` counts each span's digits, and `move_keys` moves each key to its place. No group
// waits for another. PLACE holds any index, and VALUE, if it is defined, what goes with a key.

#define DIGITS 256

// Flags, as in radix_sort.cpp.
#define COUNTS_ARE_SCANNED 1  // else each group adds them up, which is quicker for a few groups
#define VALUES_ARE_POSITIONS 2
#define DROPS_KEYS 4

// `flip` is 255 to sort downwards, else 0.
INLINE uint digit_of(KEY key, uint shift, uint flip) {
  return (uint)(ordered(key) >> shift) % DIGITS ^ flip;
}

// The counts lie digit by digit, so that a scan of them gives each group's first place for each.
INLINE ulong slot_of(uint digit, ulong group) { return digit * get_num_groups(0) + group; }

// The keys with this digit in the spans before this group's. It adds those in all spans to `all`.
INLINE uint add_up_counts(global const PLACE* counts, uint digit, uint* all) {
  uint before = 0;
  for (uint group = 0; group < get_num_groups(0); ++group) {
    const uint count = counts[slot_of(digit, group)];
    if (group < get_group_id(0)) before += count;
    *all += count;
  }
  return before;
}

KERNEL void count_digits(global const KEY* keys, global PLACE* counts, ulong count, uint span,
                         uint shift, uint flip) {
  local uint tally[DIGITS];
  const uint item = get_local_id(0);
  const ulong start = get_group_id(0) * span;
  const uint size = size_from(start, count, span);
  keys += start;
  for (uint digit = item; digit < DIGITS; digit += GROUP) tally[digit] = 0;
#if WIDE
  barrier(CLK_LOCAL_MEM_FENCE);
  uint done = 0;
  for (; done + GROUP * ITEMS <= size; done += GROUP * ITEMS) {
    KEY own[ITEMS];
    UNROLL for (uint k = 0; k < ITEMS; ++k) own[k] = (keys + done + item)[k * GROUP];
    UNROLL for (uint k = 0; k < ITEMS; ++k) atomic_inc(tally + digit_of(own[k], shift, flip));
  }
  for (done += item; done < size; done += GROUP)
    atomic_inc(tally + digit_of(keys[done], shift, flip));
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  for (uint offset = 0; offset < size; ++offset) ++tally[digit_of(keys[offset], shift, flip)];
#endif
  for (uint digit = item; digit < DIGITS; digit += GROUP)
    counts[slot_of(digit, get_group_id(0))] = tally[digit];
}

#ifdef VALUE
#define VALUE_PARAMETERS , global const VALUE *values, global VALUE *moved_values
#else
#define VALUE_PARAMETERS
#endif
#define MOVE_PARAMETERS                                                                    \
  global const KEY *keys, global KEY *moved_keys, global const PLACE *counts, ulong count, \
      uint span, uint shift, uint flip, uint flags VALUE_PARAMETERS

#if WIDE

// A group has one item for each digit.
#define TILE (GROUP * ITEMS)

// The sum of `value` over the items before this one. A barrier must pass before `totals` is reused.
INLINE uint sum_before(uint value, local uint* totals) {
  const uint inclusive = stoker_sub_group_scan_inclusive_add(value);
  if (stoker_sub_group_lane() == LANES - 1) totals[stoker_sub_group_id()] = inclusive;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint sum = inclusive - value;
  UNROLL for (uint other = 0; other < SUB_GROUPS - 1; ++other) {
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

  // Where the next key goes whose digit is this item's number.
  PLACE next_place;
  uint all = 0;
  if (flags & COUNTS_ARE_SCANNED) {
    next_place = counts[slot_of(item, get_group_id(0))];
  } else {
    next_place = add_up_counts(counts, item, &all);
  }
  next_place += sum_before(all, totals);

  const ulong first_start = get_group_id(0) * span;
  const ulong end = first_start + size_from(first_start, count, span);
  for (ulong start = first_start; start < end; start += TILE) {
    const uint size = size_from(start, end, TILE);
    const uint first = sub_group * ITEMS * LANES + lane;
    KEY own[ITEMS];
    UNROLL for (uint k = 0; k < ITEMS; ++k) {
      own[k] = first + k * LANES < size ? (keys + start + first)[k * LANES] : 0;
    }
    for (uint digit = lane; digit < DIGITS; digit += LANES) tally[digit] = 0;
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
    UNROLL for (uint other = 0; other < SUB_GROUPS; ++other) in_tile += tallies[other][item];
    uint place = sum_before(in_tile, totals);
    displacements[item] = next_place - place;
    next_place += in_tile;
    UNROLL for (uint other = 0; other < SUB_GROUPS; ++other) {
      const uint in_sub_group = tallies[other][item];
      tallies[other][item] = place;
      place += in_sub_group;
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
    UNROLL for (uint k = 0; k < ITEMS; ++k) {
      const uint offset = item + k * GROUP;
      const KEY key = sorted_tile[offset];
      places[k] = displacements[digit_of(key, shift, flip)] + offset;
      if (offset < size && !(flags & DROPS_KEYS)) moved_keys[places[k]] = key;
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
}

#else

KERNEL void move_keys(MOVE_PARAMETERS) {
  PLACE next_places[DIGITS];
  uint all = 0;
  for (uint digit = 0; digit < DIGITS; ++digit) {
    const uint smaller = all;
    next_places[digit] = flags & COUNTS_ARE_SCANNED ? counts[slot_of(digit, get_group_id(0))]
                                                    : smaller + add_up_counts(counts, digit, &all);
  }
  const ulong start = get_group_id(0) * span;
  const ulong end = start + size_from(start, count, span);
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
