// Rows as bins, and their way down a tree.

// The range is the columns by the rows. A column of padding has no bins. Its bytes vary, as a
// histogram is slowest where all rows meet in one cell.
kernel void find_bins(global const float* raw, uint width, global const uint* column_features,
                      global const Feature* features, global const float* edges,
                      global uchar* bins) {
  const uint column = get_global_id(0);
  const size_t row = get_global_id(1);
  const Feature feature = features[column_features[column]];
  const uint bin = bin_of(raw[row * width + feature.source], feature, edges);
  const uint own = bin - (column - feature.column) * BINS_A_COLUMN;
  bins[row * get_global_size(0) + column] = own < BINS_A_COLUMN    ? own
                                            : feature.columns == 0 ? (uchar)row
                                                                   : MISSING;
}

// Some rows' bins. A sparse page's stride is SPARSE.
typedef struct {
  global const uchar* bins;
  uint stride;
} Page;

// Whether the rule compares one byte of a row with a bin.
bool is_plain(Rule rule, Page page) {
  return (rule.flags & ~RULE_MISSING_LEFT) == 1 && page.stride != SPARSE;
}

// Adding one turns MISSING to 0.
bool is_left_of_plain(Rule rule, uchar bin) {
  const uchar shift = rule.flags >> 8;
  return (uchar)(bin + shift) <= (uchar)(rule.bin + shift);
}

// Of the rule's feature.
uint bin_in(Page page, size_t row, Rule rule) {
  const uint columns = rule.flags & 255;
  if (page.stride == SPARSE) {
    global const int* words = (global const int*)page.bins;
    const int start = rule.column * CELLS_A_COLUMN;
    const uint at = first_entry_from(words, row, start);
    const uint cell = at == (uint)words[row + 1] ? UINT_MAX : words[at] - start;
    return cell < columns * CELLS_A_COLUMN - 1 ? cell - cell / CELLS_A_COLUMN : NO_BIN;
  }
  for (uint column = 0; column < columns; ++column) {
    const uint byte = page.bins[row * page.stride + rule.column + column];
    if (byte != MISSING) return column * BINS_A_COLUMN + byte;
  }
  return NO_BIN;
}

bool goes_left(Rule rule, global const uint* set, Page page, size_t row) {
  if (is_plain(rule, page))
    return is_left_of_plain(rule, page.bins[row * page.stride + rule.column]);
  const uint bin = bin_in(page, row, rule);
  if (bin == NO_BIN) return (rule.flags & RULE_MISSING_LEFT) != 0;
  return (rule.flags & RULE_IS_SET) != 0 ? (set[bin / 32] >> bin % 32 & 1) == 0 : bin <= rule.bin;
}

uint child_for(global const Rule* rules, uint node, global const uint* sets, uint set_words,
               Page page, size_t row) {
  const Rule rule = rules[node];
  return rule.left == 0 ? node : rule.left + !goes_left(rule, sets + node * set_words, page, row);
}

// An item takes WALKED_TOGETHER rows down level by level, so that their loads overlap.
kernel void add_leaves(global const uchar* bins, uint stride, uint rows, global const Rule* rules,
                       global const uint* sets, Settings settings, float factor,
                       global float* margins) {
  const size_t first = get_global_id(0) * WALKED_TOGETHER;
  const uint count = min((size_t)WALKED_TOGETHER, rows - first);
  const Page page = {bins, stride};
  uint nodes[WALKED_TOGETHER];
  for (uint at = 0; at < WALKED_TOGETHER; ++at) nodes[at] = 0;
  for (uint depth = 0, moved = 1; moved != 0 && depth < settings.max_depth; ++depth) {
    moved = 0;
    for (uint at = 0; at < WALKED_TOGETHER && at < count; ++at) {
      const uint child = child_for(rules, nodes[at], sets, settings.set_words, page, first + at);
      moved |= child ^ nodes[at];
      nodes[at] = child;
    }
  }
  for (uint at = 0; at < WALKED_TOGETHER && at < count; ++at)
    margins[first + at] += factor * as_float(rules[nodes[at]].bin);
}

// Gives the places of a tile's rows that go left, and of those that go right.
uint2 claim_places(global Split* split, uint lefts, uint size) {
  ulong moved = 0;
  if (LANE == 0) moved = stoker_atomic_add(&split->moved, upsample(size - lefts, lefts));
  moved = stoker_sub_group_shuffle(moved, 0u);
  return (uint2)(split->begin + (uint)moved, split->end - (uint)(moved >> 32) - (size - lefts));
}

#if FOR_CPU

// No branch depends on a row, and the first loop has nothing but its cache misses.
void move_tile(global Split* split, Rule rule, global const uint* set, Page page,
               global uint* lists, uint rows, uint depth, uint first, uint size) {
  uchar is_left[MOVED_TOGETHER];
  if (is_plain(rule, page)) {
    global const uchar* bins = page.bins + rule.column;
    const uint stride = page.stride;
    for (uint at = 0; at < size; ++at) {
      prefetch(bins + (size_t)ROW_AT(lists, rows, depth, first + min(at + 48, size - 1)) * stride,
               1);
      is_left[at] = bins[(size_t)ROW_AT(lists, rows, depth, first + at) * stride];
    }
    for (uint at = 0; at < size; ++at) is_left[at] = is_left_of_plain(rule, is_left[at]);
  } else {
    for (uint at = 0; at < size; ++at)
      is_left[at] = goes_left(rule, set, page, ROW_AT(lists, rows, depth, first + at));
  }
  uint to_left[MOVED_TOGETHER], to_right[MOVED_TOGETHER], lefts = 0;
  for (uint at = 0; at < size; ++at) {
    to_left[lefts] = to_right[at - lefts] = ROW_AT(lists, rows, depth, first + at);
    lefts += is_left[at];
  }
  const uint2 places = claim_places(split, lefts, size);
  global uint* list = lists + (~depth & 1) * (size_t)rows;
  for (size_t at = 0; at < lefts; ++at) list[places.x + at] = to_left[at];
  for (size_t at = 0; at < size - lefts; ++at) list[places.y + at] = to_right[at];
}

#else

void move_tile(global Split* split, Rule rule, global const uint* set, Page page,
               global uint* lists, uint rows, uint depth, uint first, uint size) {
  uint own[MOVED_TOGETHER], is_left = 0;
#pragma unroll
  for (uint turn = 0; turn < MOVED_TOGETHER; ++turn)
    own[turn] = ROW_AT(lists, rows, depth, first + min(turn * LANES + LANE, size - 1));
  if (is_plain(rule, page)) {
    global const uchar* bins = page.bins + rule.column;
#pragma unroll
    for (uint turn = 0; turn < MOVED_TOGETHER; ++turn)
      is_left |= (uint)is_left_of_plain(rule, bins[(size_t)own[turn] * page.stride]) << turn;
  } else {
#pragma unroll
    for (uint turn = 0; turn < MOVED_TOGETHER; ++turn)
      is_left |= (uint)goes_left(rule, set, page, own[turn]) << turn;
  }
  const uint own_count = (size + LANES - 1 - LANE) / LANES;
  is_left &= (1u << own_count) - 1;
  uint2 places = claim_places(split, stoker_sub_group_reduce_add(popcount(is_left)), size);
  global uint* list = lists + (~depth & 1) * (size_t)rows;
#pragma unroll
  for (uint turn = 0; turn < MOVED_TOGETHER; ++turn) {
    const LaneMask lanes = (LaneMask)stoker_sub_group_ballot(is_left >> turn & 1);
    const uint before = popcount(lanes & (((LaneMask)1 << LANE) - 1)), lefts = popcount(lanes);
    if (turn < own_count)
      list[is_left >> turn & 1 ? places.x + before : places.y + LANE - before] = own[turn];
    places += (uint2)(lefts, LANES - lefts);
  }
}

#endif

// Copies some columns of dense rows, each into a run of its own. The range is the rows.
kernel void copy_columns(global const uchar* bins, uint stride, global const uint* columns,
                         uint count, global uchar* copies) {
  const size_t row = get_global_id(0), rows = get_global_size(0);
  for (uint at = 0; at < count; ++at) copies[at * rows + row] = bins[row * stride + columns[at]];
}

// A sub-group moves a tile of a node's rows to the two ends of its range in the other list. Their
// order depends on timing, but sums of whole numbers do not. `copy_places` has each column's place
// among the `copies`, or -1. It also clears the step's histograms, if it is given them.
kernel void partition(global const Plan* plan, global Split* splits, global const Node* nodes,
                      global const Rule* rules, global const uint* sets, Settings settings,
                      global const uchar* bins, global const int* copy_places,
                      global const uchar* copies, uint rows, global uint* lists,
                      global long2* histograms) {
  const size_t first_cell = plan->first_slot * (size_t)settings.slot_cells;
  const size_t cleared = histograms ? plan->builds * (size_t)settings.slot_cells : 0;
  FOR_MY_SHARE(cell, cleared) histograms[first_cell + cell] = (long2)(0, 0);

  const uint count = plan->splits, tiles = plan->tiles;
  for (uint tile = get_global_id(0) / LANES; tile < tiles; tile += get_global_size(0) / LANES) {
    uint place = 0;
    for (uint left = count; left > 1; left -= left / 2)
      place += splits[place + left / 2].first_tile <= tile ? left / 2 : 0;
    global Split* split = splits + place;
    const uint node = split->node, depth = nodes[node].depth;
    const uint first = split->begin + (tile - split->first_tile) * (LANES * MOVED_TOGETHER);
    Rule rule = rules[node];
    Page page = {bins, settings.stride};
    if (copies && is_plain(rule, page) && copy_places[rule.column] >= 0) {
      page.bins = copies + copy_places[rule.column] * (size_t)rows;
      page.stride = 1;
      rule.column = 0;
    }
    move_tile(split, rule, sets + node * settings.set_words, page, lists, rows, depth, first,
              min(split->end - first, (uint)(LANES * MOVED_TOGETHER)));
  }
}
