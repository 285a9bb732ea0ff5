// Tells a tile what the tiles before it hold, for scans and selections.
//
// The tiles' totals form a Fenwick tree: the node of tile t stands for the last 2^k tiles up to
// and with t, where t has k trailing ones. All that precedes a tile is one node for each bit of
// its number, and each node is a subtree of the pairwise order.
//
// Where a group may wait for another, one pass both makes and reads the nodes. Elsewhere a pass
// writes the totals, `join_nodes` makes nodes of them, and a second pass reads those.

// The passes, as in tiles.hpp.
enum { TOTALS_PASS, LATER_PASS, SINGLE_PASS };

// The first word counts the tiles that have been claimed. Then come the nodes, as 32 bits of the
// value in each word, beside a bit that says it has been written. So no fence is needed.
typedef volatile global ulong* Nodes;
#define WRITTEN (1UL << 32)

INLINE void write_node(Nodes nodes, ulong tile, Value value) {
  const Words packed = words_of(value);
  UNROLL for (uint word = 0; word < WORDS; ++word) {
    nodes[1 + tile * WORDS + word] = WRITTEN | packed.words[word];
  }
}

// Waits until it has been written, which outside a single pass it always has.
INLINE Value read_node(Nodes nodes, ulong tile) {
  Words packed;
  ulong written;
  do {
    written = WRITTEN;
    UNROLL for (uint word = 0; word < WORDS; ++word) {
      const ulong both = nodes[1 + tile * WORDS + word];
      packed.words[word] = both;
      written &= both;
    }
  } while (WIDE && written == 0);
  return packed.value;
}

INLINE bool has_bit(uint tile, uint bit) { return (tile >> bit) % 2 == 1; }
// The node before `tile` that stands for 2^bit tiles. The tile's number must have that bit.
INLINE Value node_before(Nodes nodes, uint tile, uint bit) {
  return read_node(nodes, (tile >> bit << bit) - 1);
}

// Starts a stack with all that precedes a tile.
INLINE void push_nodes_before(Stack* stack, Nodes nodes, uint tile) {
  stack->depth = 0;
  for (int bit = 31 - clz(tile); bit >= 0; --bit) {
    if (has_bit(tile, bit)) stack->subtrees[stack->depth++] = node_before(nodes, tile, bit);
  }
}

#define JOINED 16

// Adds four levels to the tree, above the nodes that stand for `spacing` tiles.
kernel void join_nodes(Nodes nodes, ulong tiles, ulong spacing) {
  const ulong first = (get_global_id(0) * JOINED + 1) * spacing - 1;
  Value values[JOINED];
  UNROLL for (uint k = 0; k < JOINED; ++k) {
    values[k] = first + k * spacing < tiles ? read_node(nodes, first + k * spacing) : identity();
  }
  UNROLL for (uint k = 1; k < JOINED; k += 2) {
    UNROLL for (uint back = 1; back < JOINED; back *= 2) {
      if ((k + 1) % (2 * back) == 0) values[k] = combine(values[k - back], values[k]);
    }
    if (first + k * spacing < tiles) write_node(nodes, first + k * spacing, values[k]);
  }
}

#if WIDE

// In a single pass, tiles go to the groups in the order in which those start. So a group waits
// only for groups that are running already.
INLINE uint claim_tile(Nodes nodes, uint pass, local uint* claimed) {
  if (get_local_id(0) == 0)
    *claimed = pass == SINGLE_PASS ? atomic_inc((volatile global uint*)nodes) : get_group_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  return *claimed;
}

// Puts in `before[bit]` the node for each bit of the tile's number, and makes the tile's own node
// from its `total`. Every item of the group calls it.
INLINE void look_back(Nodes nodes, uint pass, uint tile, Value total, local Value* before) {
  const uint item = stoker_sub_group_id() * LANES + stoker_sub_group_lane();
  const uint trailing_ones = pass == TOTALS_PASS ? 0 : popcount(tile & ~(tile + 1));
  // The first items fetch what the tile's own node needs, and the last ones the rest. If the node
  // waited for the rest too, each tile would wait for the one before it, in one long chain.
  const uint bit = item % 32;
  const bool fetches = bit < trailing_ones ? item < 32 : item >= GROUP - 32;
  if (pass != TOTALS_PASS && fetches && has_bit(tile, bit))
    before[bit] = node_before(nodes, tile, bit);
#if LANES >= 32
  stoker_sub_group_barrier();
#else
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  if (item == 0 && pass != LATER_PASS) {
    for (uint level = 0; level < trailing_ones; ++level) total = combine(before[level], total);
    write_node(nodes, tile, total);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

#endif
