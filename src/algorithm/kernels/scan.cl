// Scans. Each output is the pairwise combination of the elements up to it, so it has the bits that
// a reduction of just those would give. This is Sklansky's scan: at each level of the tree, every
// output in a right-hand subtree takes in the total of the subtree to its left.

#ifdef SEGMENTED

#define SEGMENT_PARAMETERS , global const OFFSET *offsets, ulong segments, ulong row_length

// Sets a bit for each element of the tile that starts a segment. With a row length, there are no
// offsets. Every item of the group calls it.
INLINE void mark_starts(local uint* starts, ulong start, uint size SEGMENT_PARAMETERS) {
  for (uint word = get_local_id(0); word < (size + 31) / 32; word += GROUP) starts[word] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const ulong first = row_length != 0 ? (start + row_length - 1) / row_length
                                      : offsets_before(offsets, segments, start);
  for (ulong segment = first + get_local_id(0); segment < segments; segment += GROUP) {
    const ulong offset = (row_length != 0 ? segment * row_length : offsets[segment]) - start;
    if (offset >= size) break;
    atomic_or(starts + offset / 32, 1U << offset % 32);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

#define MARK_STARTS(start, size, most) \
  local uint starts[(most) / 32];      \
  mark_starts(starts, start, size, offsets, segments, row_length);
#define IS_START(offset) (starts[(offset) / 32] >> (offset) % 32 & 1)

#else

#define SEGMENT_PARAMETERS
#define MARK_STARTS(start, size, most)
#define IS_START(offset) 0

#endif

// What an output holds before it takes in any element to its left.
#if EXCLUSIVE
#define OWN_PART(value, offset) value_of(IDENTITY, IS_START(offset))
#else
#define OWN_PART(value, offset) (value)
#endif

// Scans a constant power of two of values. Afterwards the last of them is their total. The macro
// TAKE_IN(left, k) is to give the total of a subtree to the outputs that belong to value k.
#define SCAN_UNROLLED(values, count, TAKE_IN)                 \
  UNROLL for (uint width = 1; width < (count); width *= 2) {  \
    UNROLL for (uint place = 0; place < (count); ++place) {   \
      if ((place & width) == 0) continue;                     \
      const Value left = (values)[place / width * width - 1]; \
      (values)[place] = combine(left, (values)[place]);       \
      TAKE_IN(left, place);                                   \
    }                                                         \
  }

#if WIDE

#define TILE (GROUP * LOADS * RUN)

INLINE void run_takes_in(Value left, Value run[RUN]) {
  UNROLL for (uint k = 0; k < RUN; ++k) run[k] = combine(left, run[k]);
}

INLINE void item_takes_in(Value left, Value outputs[LOADS][RUN]) {
  UNROLL for (uint load = 0; load < LOADS; ++load) run_takes_in(left, outputs[load]);
}

KERNEL void scan(OPERAND_PARAMETERS, global OUTPUT* out, Nodes nodes, ulong count,
                 uint pass SEGMENT_PARAMETERS) {
  local uint claimed;
  local Value sub_group_totals[SUB_GROUPS];
  local Value before[32];
  const Operands in = OPERANDS;
  const uint lane = stoker_sub_group_lane();
  const uint sub_group = stoker_sub_group_id();
  const uint tile = claim_tile(nodes, pass, &claimed);
  const ulong start = (ulong)tile * TILE;
  const Runs runs = {start, size_from(start, count, TILE), (sub_group * LOADS * LANES + lane) * RUN,
                     LANES * RUN};
  Result results[LOADS][RUN];
  evaluate_runs(&in, runs, results);
  MARK_STARTS(start, runs.size, TILE)

  // Elements past the end need no masking, as nothing to their right is stored.
  Value outputs[LOADS][RUN];
  Value totals[LOADS];
  UNROLL for (uint load = 0; load < LOADS; ++load) {
    Value run[RUN];
    UNROLL for (uint k = 0; k < RUN; ++k) {
      run[k] = value_of(results[load][k], IS_START(offset_of(runs, load, k)));
      outputs[load][k] = OWN_PART(run[k], offset_of(runs, load, k));
    }
#define OUTPUT_TAKES_IN(left, k) outputs[load][k] = combine(left, outputs[load][k])
    SCAN_UNROLLED(run, RUN, OUTPUT_TAKES_IN)
    totals[load] = run[RUN - 1];
  }
  UNROLL for (uint width = 1; width < LANES; width *= 2) {
    UNROLL for (uint load = 0; load < LOADS; ++load) {
      const Value partner = shuffle_value(totals[load], lane ^ width);
      if (lane & width) run_takes_in(partner, outputs[load]);
      totals[load] = join_lanes(totals[load], partner, lane & width);
    }
  }
#define RUN_TAKES_IN(left, load) run_takes_in(left, outputs[load])
  SCAN_UNROLLED(totals, LOADS, RUN_TAKES_IN)
  if (lane == 0) sub_group_totals[sub_group] = totals[LOADS - 1];
  barrier(CLK_LOCAL_MEM_FENCE);

  // Where the order is free, the subtrees to the left are combined first and taken in once.
#if ORDER_IS_FREE
  Value carry = identity();
#define ALL_TAKE_IN(left) carry = combine(left, carry)
#else
#define ALL_TAKE_IN(left) item_takes_in(left, outputs)
#endif
  Value total = sub_group_totals[lane % SUB_GROUPS];
  UNROLL for (uint width = 1; width < SUB_GROUPS; width *= 2) {
    const Value left = shuffle_value(total, sub_group ^ width);
    if (sub_group & width) ALL_TAKE_IN(left);
    total = join_lanes(total, shuffle_value(total, lane ^ width), lane & width);
  }
  look_back(nodes, pass, tile, total, before);
  if (pass == TOTALS_PASS) return;
  for (uint bits = tile; bits != 0; bits &= bits - 1) {
    const Value left = before[31 - clz(bits & -bits)];
    ALL_TAKE_IN(left);
  }
#if ORDER_IS_FREE
  item_takes_in(carry, outputs);
#endif

  OUTPUT stored[LOADS][RUN];
  UNROLL for (uint load = 0; load < LOADS; ++load) {
    UNROLL for (uint k = 0; k < RUN; ++k) stored[load][k] = output_of(outputs[load][k]);
  }
  store_runs(out, runs, stored);
}

#else

#define BLOCK 32

KERNEL void scan(OPERAND_PARAMETERS, global OUTPUT* out, Nodes nodes, ulong count, uint pass,
                 uint tile_size SEGMENT_PARAMETERS) {
  const Operands in = OPERANDS;
  const uint tile = get_global_id(0);
  const ulong start = (ulong)tile * tile_size;
  const uint size = size_from(start, count, tile_size);
  MARK_STARTS(start, size, LARGEST_TILE)
#define VALUE_AT(offset) value_of(evaluate_at(&in, start, offset), IS_START(offset))
  Stack stack;
  push_nodes_before(&stack, nodes, pass == TOTALS_PASS ? 0 : tile);
  uint done = 0;

#if ORDER_IS_FREE
  Value total = fold(&stack, identity());
  if (pass == TOTALS_PASS) {
    for (; done < size; ++done) total = combine(total, VALUE_AT(done));
    write_own_node(nodes, tile, 0, total);
    return;
  }
  for (; done < size; ++done) {
    const Value value = VALUE_AT(done);
    out[start + done] = output_of(combine(total, OWN_PART(value, done)));
    total = combine(total, value);
  }
#else
  if (pass == TOTALS_PASS) {
    // Only the last tile has a partial block, and no tile follows it to read its node.
    for (; done + BLOCK <= size; done += BLOCK) {
      Value block[BLOCK];
      UNROLL for (uint k = 0; k < BLOCK; ++k) block[k] = VALUE_AT(done + k);
      COMBINE_UNROLLED(block, BLOCK)
      push(&stack, block[0], done / BLOCK);
    }
    write_own_node(nodes, tile, 0, fold(&stack, identity()));
    return;
  }
  for (; done + BLOCK <= size; done += BLOCK) {
    Value block[BLOCK];
    Value outputs[BLOCK];
    UNROLL for (uint k = 0; k < BLOCK; ++k) {
      block[k] = VALUE_AT(done + k);
      outputs[k] = OWN_PART(block[k], done + k);
    }
#define OUTPUT_TAKES_IN(left, k) outputs[k] = combine(left, outputs[k])
    SCAN_UNROLLED(block, BLOCK, OUTPUT_TAKES_IN)
    for (uint level = stack.depth; level > 0; --level) {
      const Value left = stack.subtrees[level - 1];
      UNROLL for (uint k = 0; k < BLOCK; ++k) OUTPUT_TAKES_IN(left, k);
    }
    UNROLL for (uint k = 0; k < BLOCK; ++k) out[start + done + k] = output_of(outputs[k]);
    push(&stack, block[BLOCK - 1], done / BLOCK);
  }
  // The rest go on the same stack as blocks of one, which never grow as large as those below them.
  for (; done < size; ++done) {
    const Value value = VALUE_AT(done);
    out[start + done] = output_of(fold(&stack, OWN_PART(value, done)));
    push(&stack, value, done % BLOCK);
  }
#endif
}

#endif
