// Rows as bins, and their way down a tree.

// The range is the columns by the rows. Padding is MISSING, as its feature has no bins.
kernel void find_bins(global const float* raw, uint width, global const uint* column_features,
                      global const Feature* features, global const float* edges,
                      global uchar* bins) {
  const uint column = get_global_id(0);
  const size_t row = get_global_id(1);
  const Feature feature = features[column_features[column]];
  const float x = raw[row * width + feature.source];
  edges += feature.first_edge;
  uint bin = 0;
  for (uint left = feature.bins; left > 1; left -= left / 2)
    bin += edges[bin + left / 2] <= x ? left / 2 : 0;
  const bool is_known = feature.bins != 0 && (feature.kind == NUMERIC ? x == x : edges[bin] == x);
  const uint own = bin - (column - feature.column) * BINS_A_COLUMN;
  bins[row * get_global_size(0) + column] = is_known && own < BINS_A_COLUMN ? own : MISSING;
}

bool goes_left(Rule rule, global const uint* set, global const uchar* row) {
  uint bin = row[rule.column];
  if ((rule.flags & ~RULE_MISSING_LEFT) == 1)
    return (bin <= rule.bin) | ((bin == MISSING) & (rule.flags != 1));
  uint column = 0;
  while (bin == MISSING && ++column < (rule.flags & 255)) bin = row[rule.column + column];
  if (bin == MISSING) return (rule.flags & RULE_MISSING_LEFT) != 0;
  bin += column * BINS_A_COLUMN;
  return (rule.flags & RULE_IS_SET) != 0 ? (set[bin / 32] >> bin % 32 & 1) == 0 : bin <= rule.bin;
}

uint child_for(global const Rule* rules, uint node, global const uint* sets, uint set_words,
               global const uchar* row) {
  const Rule rule = rules[node];
  return rule.left == 0 ? node : rule.left + !goes_left(rule, sets + node * set_words, row);
}

// An item takes WALKED_TOGETHER rows down level by level, so that their loads overlap.
kernel void add_leaves(global const uchar* bins, uint rows, global const Rule* rules,
                       global const uint* sets, Settings settings, global float* margins) {
  const size_t first = get_global_id(0) * WALKED_TOGETHER;
  const uint count = min((size_t)WALKED_TOGETHER, rows - first);
  uint nodes[WALKED_TOGETHER];
  for (uint at = 0; at < WALKED_TOGETHER; ++at) nodes[at] = 0;
  for (uint depth = 0, moved = 1; moved != 0 && depth < settings.max_depth; ++depth) {
    moved = 0;
    for (uint at = 0; at < WALKED_TOGETHER && at < count; ++at) {
      const uint child = child_for(rules, nodes[at], sets, settings.set_words,
                                   bins + (first + at) * settings.stride);
      moved |= child ^ nodes[at];
      nodes[at] = child;
    }
  }
  for (uint at = 0; at < WALKED_TOGETHER && at < count; ++at)
    margins[first + at] += as_float(rules[nodes[at]].bin);
}

// A sub-group moves a tile of a node's rows to the two ends of its range in the other list. Their
// order depends on timing, but sums of whole numbers do not. It also clears the step's histograms.
kernel void partition(global const Plan* plan, global Split* splits, global const Node* nodes,
                      global const Rule* rules, global const uint* sets, Settings settings,
                      global const uchar* bins, uint rows, global uint* lists,
                      global long2* histograms) {
  const size_t cells = (size_t)settings.stride * CELLS_A_COLUMN;
  histograms += plan->first_slot * cells;
  const size_t cleared = plan->builds * cells;
  FOR_MY_SHARE(cell, cleared) histograms[cell] = (long2)(0, 0);

  const uint count = plan->splits, tiles = plan->tiles;
  for (uint tile = get_global_id(0) / LANES; tile < tiles; tile += get_global_size(0) / LANES) {
    uint place = 0;
    for (uint left = count; left > 1; left -= left / 2)
      place += splits[place + left / 2].first_tile <= tile ? left / 2 : 0;
    global Split* split = splits + place;
    const uint node = split->node, begin = split->begin, end = split->end,
               depth = nodes[node].depth;
    const uint first = begin + (tile - split->first_tile) * (LANES * MOVED_TOGETHER);
    const Rule rule = rules[node];
    uint own[MOVED_TOGETHER];
    uchar is_left[MOVED_TOGETHER];
    uint lefts = 0;
    const uint size = min(end - first, (uint)(LANES * MOVED_TOGETHER));
    const uint turns = STOKER_CPU ? (size + LANES - 1) / LANES : MOVED_TOGETHER;
    for (uint turn = 0; turn < turns; ++turn)
      own[turn] = ROW_AT(lists, rows, depth, first + min(turn * LANES + LANE, size - 1));
    for (uint turn = 0; turn < turns; ++turn) {
      is_left[turn] = goes_left(rule, sets + node * settings.set_words,
                                bins + (size_t)own[turn] * settings.stride) &
                      (turn * LANES + LANE < size);
      lefts += is_left[turn];
    }
    lefts = stoker_sub_group_reduce_add(lefts);
    ulong moved = 0;
    if (LANE == 0) moved = stoker_atomic_add(&split->moved, upsample(size - lefts, lefts));
    moved = stoker_sub_group_shuffle(moved, 0u);
    global uint* list = lists + (~depth & 1) * (size_t)rows;
    uint to_left = begin + (uint)moved, to_right = end - (uint)(moved >> 32) - (size - lefts);
    for (uint turn = 0; turn < turns; ++turn) {
      const uint lanes = (uint)stoker_sub_group_ballot(is_left[turn]);
      const uint before = LANES == 1 ? 0 : popcount(lanes & ((1u << LANE) - 1));
      if (turn * LANES + LANE < size)
        list[is_left[turn] ? to_left + before : to_right + LANE - before] = own[turn];
      const uint gone = LANES == 1 ? lanes : popcount(lanes);
      to_left += gone;
      to_right += LANES - gone;
    }
  }
}
