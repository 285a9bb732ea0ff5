// Tells a tile what the tiles before it hold, for scans and selections.
//
// The tiles' totals are the nodes of level 0 of a tree, and a node of each higher level joins RADIX
// of the level below. All that precedes a tile is then, on each level, as many nodes as that digit
// of the tile's number says. Each node is a subtree of the pairwise order.
//
// Where a group may wait for another, one pass both makes and reads the nodes. Elsewhere a pass
// writes the totals, `join_nodes` makes the other levels, and a second pass reads them.

// The passes, as in tiles.hpp.
enum { TOTALS_PASS, LATER_PASS, SINGLE_PASS };

#define RADIX (1U << RADIX_BITS)

// The first word counts the tiles that have been claimed. Then come the nodes, level by level. Each
// of their words has a bit that says it has been written, so no fence is needed.
typedef volatile global ulong* Nodes;
#define WRITTEN (1UL << 63)

// A count fits beside that bit. Any other value takes a word for each 32 of its bits.
#ifdef VALUE_IS_COUNT
#define NODE_WORDS 1
#else
#define NODE_WORDS WORDS
#endif

INLINE Nodes node_at(Nodes nodes, uint tiles, uint level, uint index) {
  ulong place = index;
  for (uint below = 0; below < level; ++below) place += tiles >> RADIX_BITS * below;
  return nodes + 1 + place * NODE_WORDS;
}

INLINE void write_node(Nodes node, Value value) {
#ifdef VALUE_IS_COUNT
  *node = WRITTEN | value;
#else
  const Words packed = words_of(value);
  UNROLL for (uint word = 0; word < WORDS; ++word) node[word] = WRITTEN | packed.words[word];
#endif
}

// Where a device is full of groups, those that ask for a node again and again slow the very writes
// that they wait for. The two pauses are in nanoseconds, and were the best on an H100.
#define FIRST_PAUSE 2500
#define LATER_PAUSE 500
#define CROWD 512

INLINE void pause(uint nanoseconds) {
#if __STOKER_PTX >= 70
  if (get_num_groups(0) >= CROWD) asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
#endif
}

// Waits until it has been written, which outside a single pass it always has.
INLINE Value read_node(Nodes node) {
  ulong words[NODE_WORDS];
  for (;; pause(LATER_PAUSE)) {
    ulong written = WRITTEN;
    UNROLL for (uint word = 0; word < NODE_WORDS; ++word) written &= words[word] = node[word];
    if (!WIDE || written != 0) break;
  }
#ifdef VALUE_IS_COUNT
  return words[0] - WRITTEN;
#else
  Words packed;
  UNROLL for (uint word = 0; word < WORDS; ++word) packed.words[word] = words[word];
  return packed.value;
#endif
}

// On a level, the index of the node that holds a tile.
INLINE uint index_on(uint level, uint tile) { return (ulong)tile >> RADIX_BITS * level; }

// Reads one of the nodes that precede the tile's on a level. There are as many as its digit.
INLINE Value read_sibling(Nodes nodes, uint tile, uint level, uint sibling) {
  const uint first = index_on(level, tile) / RADIX * RADIX;
  return read_node(node_at(nodes, get_num_groups(0), level, first + sibling));
}

INLINE void write_own_node(Nodes nodes, uint tile, uint level, Value total) {
  write_node(node_at(nodes, get_num_groups(0), level, index_on(level, tile)), total);
}

// Starts a stack with all that precedes a tile.
INLINE void push_nodes_before(Stack* stack, Nodes nodes, uint tile) {
  stack->depth = 0;
  for (int level = 31 / RADIX_BITS; level >= 0; --level) {
    for (uint sibling = 0; sibling < index_on(level, tile) % RADIX; ++sibling)
      push(stack, read_sibling(nodes, tile, level, sibling), sibling);
  }
}

// The range is the nodes of the level above this one.
kernel void join_nodes(Nodes nodes, uint tiles, uint level) {
  const uint index = get_global_id(0);
  Value values[RADIX];
  UNROLL for (uint k = 0; k < RADIX; ++k) {
    values[k] = read_node(node_at(nodes, tiles, level, index * RADIX) + k * NODE_WORDS);
  }
  COMBINE_UNROLLED(values, RADIX)
  write_node(node_at(nodes, tiles, level + 1, index), values[0]);
}

#if WIDE

INLINE bool has_bit(uint number, uint bit) { return (number >> bit) % 2 == 1; }

// In a single pass, tiles go to the groups in the order in which those start. So a group waits
// only for groups that are running already.
INLINE uint claim_tile(Nodes nodes, uint pass, local uint* claimed) {
  if (get_local_id(0) == 0)
    *claimed = pass == SINGLE_PASS ? atomic_inc((volatile global uint*)nodes) : get_group_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  return *claimed;
}

// A sub-group reads a level, a node for each lane, and fills in `before` for that level's digit. If
// the tile's node there is the last of its siblings, and is `own`, the result is their parent.
INLINE Value read_level(Nodes nodes, uint tile, uint level, Value own, local Value* before) {
  const uint lane = stoker_sub_group_lane();
  const uint digit = index_on(level, tile) % RADIX;
  Value value = own;
  if (lane < digit) value = read_sibling(nodes, tile, level, lane);
  UNROLL for (uint bit = 0; bit < RADIX_BITS; ++bit) {
    const Value partner = shuffle_value(value, lane ^ 1 << bit);
    if (lane == digit && has_bit(digit, bit)) before[RADIX_BITS * level + bit] = partner;
    value = join_lanes(value, partner, has_bit(lane, bit));
  }
  return value;
}

// For each bit of the tile's number, puts in `before[bit]` the total of the 2^bit tiles that the
// bit stands for. It also writes the nodes that end with this tile. Every item of the group calls
// it.
INLINE void look_back(Nodes nodes, uint pass, uint tile, Value total, local Value* before) {
  const uint sub_group = stoker_sub_group_id();
  const bool writes = pass != LATER_PASS && sub_group == 0 && stoker_sub_group_lane() == 0;
  if (writes) write_own_node(nodes, tile, 0, total);
  if (pass == TOTALS_PASS) return;
  if (pass == SINGLE_PASS) pause(FIRST_PAUSE);
  // One sub-group reads what the tile's own nodes need, and the others read the rest. If those
  // nodes waited for the rest too, each tile would wait for the one before it, in one long chain.
  const uint own_levels = popcount(tile & ~(tile + 1)) / RADIX_BITS;
  if (sub_group == 0) {
    for (uint level = 0; level <= own_levels; ++level) {
      total = read_level(nodes, tile, level, total, before);
      if (writes && level < own_levels) write_own_node(nodes, tile, level + 1, total);
    }
  } else {
    for (uint level = own_levels + sub_group;
         level < 32 / RADIX_BITS + 1 && index_on(level, tile) != 0; level += SUB_GROUPS - 1) {
      read_level(nodes, tile, level, total, before);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

#endif
