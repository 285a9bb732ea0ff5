// Moves the elements that are kept to the front, in their order. The elements are operand0, and
// the expression tells which are kept. One of these is defined:
//
//   SELECT       writes the elements kept
//   PARTITION    writes those, and then the others
//   POSITIONS    writes the positions of the first `room` elements kept
//   UNIQUE       keeps each element that differs from the one before it, whatever the expression
//   RUN_LENGTHS  does that, and writes how many equal elements each one stands for

typedef struct {
  global ELEMENT_TYPE* elements;
  global POSITION* positions;
  ulong room;
  ulong all_kept;         // known only to a partition
  bool measures_lengths;  // the second launch for run lengths
} Destination;

INLINE bool is_kept(const Operands* in, ulong start, uint offset) {
#if defined(UNIQUE) || defined(RUN_LENGTHS)
  const ulong position = start + offset;
  const ELEMENT_TYPE own = in->operand0[position];
  const ELEMENT_TYPE previous = in->operand0[position - (position != 0)];
  const bool are_nans = own != own && previous != previous;
  return position == 0 || (own != previous && !are_nans);
#else
  return evaluate_at(in, start, offset) != 0;
#endif
}

// `rank` is the number of elements kept before this one.
INLINE void place_kept(const Destination* to, ELEMENT_TYPE element, ulong position, ulong rank) {
#if defined(POSITIONS)
  if (rank < to->room) to->positions[rank] = position;
#elif defined(RUN_LENGTHS)
  // The first launch leaves each run's start. In the second, each start ends the run before it.
  if (!to->measures_lengths) {
    to->elements[rank] = element;
    to->positions[rank] = position;
  } else if (rank != 0) {
    to->positions[rank - 1] = position - to->positions[rank - 1];
  }
#else
  to->elements[rank] = element;
#endif
}

INLINE void place(const Destination* to, ELEMENT_TYPE element, ulong position, ulong rank,
                  bool kept) {
#ifdef PARTITION
  to->elements[kept ? rank : to->all_kept + position - rank] = element;
#else
  if (kept) place_kept(to, element, position, rank);
#endif
}

// One item of the last tile calls it.
INLINE void conclude(const Destination* to, global long* kept_count, ulong all_kept, ulong count) {
  *kept_count = all_kept;
  if (to->measures_lengths) to->positions[all_kept - 1] = count - to->positions[all_kept - 1];
}

// In the wide shape, every item of a sub-group calls it.
INLINE ulong kept_before(Nodes nodes, uint tile) {
  ulong kept = 0;
  for (uint level = 0; index_on(level, tile) != 0; ++level) {
    const uint digit = index_on(level, tile) % RADIX;
#if WIDE
    const uint lane = stoker_sub_group_lane();
    kept += stoker_sub_group_reduce_add(lane < digit ? read_sibling(nodes, tile, level, lane) : 0);
#else
    for (uint sibling = 0; sibling < digit; ++sibling)
      kept += read_sibling(nodes, tile, level, sibling);
#endif
  }
  return kept;
}

#define SELECT_PARAMETERS                                                                   \
  OPERAND_PARAMETERS, global ELEMENT_TYPE *elements, global POSITION *positions,            \
      global long *kept_count, Nodes nodes, ulong count, ulong room, uint measures_lengths, \
      uint pass

INLINE Destination destination(global ELEMENT_TYPE* elements, global POSITION* positions,
                               ulong room, uint measures_lengths, Nodes nodes, uint pass) {
  Destination to = {elements, positions, room, 0, measures_lengths};
#ifdef PARTITION
  if (pass == LATER_PASS) to.all_kept = kept_before(nodes, get_num_groups(0));
#endif
  return to;
}

#if WIDE

#define TILE (GROUP * ITEMS)

KERNEL void select_kept(SELECT_PARAMETERS) {
  local uint claimed;
  local uint sub_group_totals[SUB_GROUPS];
  local Value before[32];
  const Operands in = OPERANDS;
  const uint lane = stoker_sub_group_lane();
  const uint sub_group = stoker_sub_group_id();
  const uint tile = claim_tile(nodes, pass, &claimed);
  const ulong start = (ulong)tile * TILE;
  const uint size = size_from(start, count, TILE);
  const uint first = sub_group * ITEMS * LANES + lane;

  // A whole tile has its own copy of the loop, in which the addresses differ by constants.
  ELEMENT_TYPE own[ITEMS];
  uint kept_bits = 0;
  if (size == TILE) {
    UNROLL for (uint k = 0; k < ITEMS; ++k) own[k] = (in.operand0 + start + first)[k * LANES];
    UNROLL for (uint k = 0; k < ITEMS; ++k) {
      kept_bits |= (uint)is_kept(&in, start + first, k * LANES) << k;
    }
  } else {
    UNROLL for (uint k = 0; k < ITEMS; ++k) {
      own[k] = (in.operand0 + start)[min(first + k * LANES, size - 1)];
    }
    NO_UNROLL for (uint k = 0; k < ITEMS && first + k * LANES < size; ++k) {
      kept_bits |= (uint)is_kept(&in, start + first, k * LANES) << k;
    }
  }
  const uint own_total = stoker_sub_group_reduce_add(popcount(kept_bits));
  if (lane == 0) sub_group_totals[sub_group] = own_total;
  barrier(CLK_LOCAL_MEM_FENCE);

  uint total = 0;
  uint rank = 0;
  UNROLL for (uint other = 0; other < SUB_GROUPS; ++other) {
    if (other == sub_group) rank = total;
    total += sub_group_totals[other];
  }
  look_back(nodes, pass, tile, total, before);
  if (pass == TOTALS_PASS) return;
  ulong earlier = 0;
  for (uint bits = tile; bits != 0; bits &= bits - 1) earlier += before[31 - clz(bits & -bits)];

  const Destination to = destination(elements, positions, room, measures_lengths, nodes, pass);
  UNROLL for (uint k = 0; k < ITEMS; ++k) {
    const bool kept = kept_bits >> k & 1;
    const LaneMask keepers = stoker_sub_group_ballot(kept);
    const uint own_rank = rank + popcount(keepers & lanes_below(lane));
    const uint offset = first + k * LANES;
    if (offset < size) place(&to, own[k], start + offset, earlier + own_rank, kept);
    rank += popcount(keepers);
  }
  if (start + size == count && get_local_id(0) == 0)
    conclude(&to, kept_count, earlier + total, count);
}

#else

#define BLOCK 256

KERNEL void select_kept(SELECT_PARAMETERS, uint tile_size) {
  const Operands in = OPERANDS;
  const uint tile = get_global_id(0);
  const ulong start = (ulong)tile * tile_size;
  const uint size = size_from(start, count, tile_size);
  if (pass == TOTALS_PASS) {
    uint total = 0;
    for (uint offset = 0; offset < size; ++offset) total += is_kept(&in, start, offset);
    write_own_node(nodes, tile, 0, total);
    return;
  }
  const Destination to = destination(elements, positions, room, measures_lengths, nodes, pass);
  ulong rank = kept_before(nodes, tile);
  for (ulong first = start; first < start + size; first += BLOCK) {
    const uint block_size = size_from(first, start + size, BLOCK);
#ifdef PARTITION
    for (uint k = 0; k < block_size; ++k) {
      const bool kept = is_kept(&in, first, k);
      place(&to, in.operand0[first + k], first + k, rank, kept);
      rank += kept;
    }
#else
    // Listing the offsets first needs no branch, which the processor could not predict.
    uchar offsets[BLOCK];
    uint listed = 0;
    for (uint k = 0; k < block_size; ++k) {
      offsets[listed] = k;
      listed += is_kept(&in, first, k);
    }
    for (uint k = 0; k < listed; ++k)
      place_kept(&to, in.operand0[first + offsets[k]], first + offsets[k], rank + k);
    rank += listed;
#endif
  }
  if (start + size == count) conclude(&to, kept_count, rank, count);
}

#endif
