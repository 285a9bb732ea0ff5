// The best split of each new node on each feature.

// Orders categories by their weight, which is 0 if they are too light for a leaf: their noise would
// be fitted otherwise. Those without rows come last.
ulong category_key(const Judge* judge, long2 sum, uint bin, uint is_descending) {
  if (sum.y == 0) return ULONG_MAX;
  const uint key = key_of(weight_of(judge, sum.x, sum.y));
  return upsample(is_descending ? ~key : key, bin + 1);
}

typedef struct {
  long g, h;  // of the node
  float saved_unsplit;
  int monotone;
  ulong best;  // the gain's bits, then the complement of the order
  Candidate candidate;
} Contest;

void enter(Contest* contest, uint gain, uint order, Candidate candidate) {
  const ulong key = upsample(gain, ~order);
  if (gain == 0 || key <= contest->best) return;
  contest->best = key;
  contest->candidate = candidate;
}

void offer(Contest* contest, const Judge* judge, uint order, long g, long h, ulong last,
           uint has_missing, uint is_descending) {
  const uint gain = FIRST(gain_of(judge, contest->saved_unsplit, contest->monotone, (float)g,
                                  (float)h, (float)(contest->g - g), (float)(contest->h - h)));
  const Candidate candidate = {g, h, last, has_missing, is_descending};
  enter(contest, gain, order, candidate);
}

#if FOR_CPU
// What try_bins does for one column of thresholds.
void try_thresholds(Contest* contest, const Judge* judge, uint count, global const long2* cells,
                    long2 start, uint has_missing) {
  long g[CELLS_A_COLUMN + 8], h[CELLS_A_COLUMN + 8];
  uchar bins[CELLS_A_COLUMN];
  uint used = 0;
  for (uint bin = 0; bin < count; ++bin) {
    start += cells[bin];
    g[used] = start.x;
    h[used] = start.y;
    bins[used] = bin;
    used += cells[bin].y != 0;
  }
  vstore8((long8)(0), 0, g + used);
  vstore8((long8)(0), 0, h + used);
  const Contest known = *contest;
  const Judge same = *judge;
  int8 best = 0, best_places = 0, places = (int8)(0, 1, 2, 3, 4, 5, 6, 7);
  for (size_t first = 0; first < used; first += 8, places += 8) {
    const long8 left_g = vload8(0, g + first), left_h = vload8(0, h + first);
    const int8 gains = gain_of(&same, known.saved_unsplit, known.monotone, convert_float8(left_g),
                               convert_float8(left_h), convert_float8(known.g - left_g),
                               convert_float8(known.h - left_h));
    best_places = gains > best ? places : best_places;
    best = greater(gains, best);
  }
  const long8 keys = convert_long8(best) << 32 | convert_long8(255 - best_places);
  const long4 four = greater(keys.lo, keys.hi);
  const long2 two = greater(four.lo, four.hi);
  const uint at = 255 - (uint)greater(two.x, two.y);
  if (used == 0) return;
  offer(contest, judge, 2 * bins[at] + has_missing, g[at], h[at], bins[at], has_missing, 0);
}
#else
// A lane weighs a run of this many thresholds, so that a feature needs only one scan across the
// lanes. Its cells wait in local memory, with a gap after each run that keeps the lanes' banks
// apart.
#define RUN 8
#define STAGED_CELLS (LANES * (RUN + 1))

// Thresholds whose gain is surely below `to_beat` are passed over.
void try_runs(Contest* contest, const Judge* judge, uint bins, local const long2* staged,
              long2 missing, float to_beat) {
  // The margin is far more than all the rounding.
  const float least_saved =
      to_beat + contest->saved_unsplit - 1e-5f * (to_beat + magnitude(contest->saved_unsplit));
  const uint first = LANE * RUN, count = min(bins - min(first, bins), (uint)RUN);
  staged += LANE * (RUN + 1);
  long2 own = (long2)(0, 0);
  for (uint at = 0; at < count; ++at) own += staged[at];
  const long2 before = (long2)(stoker_sub_group_scan_inclusive_add(own.x),
                               stoker_sub_group_scan_inclusive_add(own.y)) -
                       own;
  for (uint has_missing = 0; has_missing <= (missing.y != 0); ++has_missing) {
    long2 side = has_missing ? before + missing : before, best_side = side;
    uint best = 0, best_bin = 0;
    for (uint at = 0; at < count; ++at) {
      const long2 cell = staged[at];
      side += cell;
      const float left_g = side.x, left_h = side.y;
      const float right_g = contest->g - side.x, right_h = contest->h - side.y;
      if (cell.y == 0 || saves_less(judge, least_saved, left_g, left_h, right_g, right_h)) continue;
      const uint gain = gain_of(judge, contest->saved_unsplit, contest->monotone, left_g, left_h,
                                right_g, right_h);
      if (gain <= best) continue;
      best = gain;
      best_bin = first + at;
      best_side = side;
    }
    const Candidate candidate = {best_side.x, best_side.y, best_bin, has_missing, 0};
    enter(contest, best, 2 * best_bin + has_missing, candidate);
  }
}
#endif

// A bin against the others, or all up to it against the rest. Missing rows try both sides.
void try_bins(Contest* contest, const Judge* judge, Feature feature, global const long2* cells,
              long2 missing) {
  long2 before = (long2)(0, 0);
#if FOR_CPU
  if (feature.kind == NUMERIC && feature.columns == 1) {
    try_thresholds(contest, judge, feature.bins, cells, before, 0);
    if (missing.y != 0) try_thresholds(contest, judge, feature.bins, cells, missing, 1);
    return;
  }
#endif
  for (uint first = 0; first < feature.bins; first += LANES) {
    const uint bin = first + LANE;
    const long2 own = bin < feature.bins ? cells[cell_of(bin)] : (long2)(0, 0);
    long2 side = own;
    if (feature.kind == NUMERIC) {
      side = before + (long2)(stoker_sub_group_scan_inclusive_add(own.x),
                              stoker_sub_group_scan_inclusive_add(own.y));
      before = (long2)(stoker_sub_group_shuffle(side.x, (uint)(LANES - 1)),
                       stoker_sub_group_shuffle(side.y, (uint)(LANES - 1)));
    }
    if (own.y == 0) continue;
    offer(contest, judge, 2 * bin, side.x, side.y, bin, 0, 0);
    if (missing.y != 0)
      offer(contest, judge, 2 * bin + 1, side.x + missing.x, side.y + missing.y, bin, 1, 0);
  }
}

// The lightest or the heaviest categories against the rest. Few are taken, so nothing is sorted.
void try_categories(Contest* contest, const Judge* judge, Feature feature,
                    global const long2* cells) {
  for (uint is_descending = 0; is_descending < 2; ++is_descending) {
    long2 side = (long2)(0, 0);
    ulong last = 0;
    for (uint taken = 0; taken < judge->settings.max_cat_threshold; ++taken) {
      ulong next = ULONG_MAX;
      for (uint bin = LANE; bin < feature.bins; bin += LANES) {
        const ulong key = category_key(judge, cells[cell_of(bin)], bin, is_descending);
        if (key > last && key < next) next = key;
      }
      last = stoker_sub_group_reduce_min(next);
      if (last == ULONG_MAX) break;
      side += cells[cell_of((uint)last - 1)];
      if (LANE == 0)
        offer(contest, judge, 2 * taken + is_descending, side.x, side.y, last, 0, is_descending);
    }
  }
}

bool is_drawn(uint* place, uint among, uint drawn, ulong key) {
  if (drawn < among) *place = shuffled(*place, among, scramble(key));
  return *place < drawn;
}

long2 sum_of_lanes(long2 own) {
  return (long2)(stoker_sub_group_reduce_add(own.x), stoker_sub_group_reduce_add(own.y));
}

size_t first_cell(int slot, Feature feature, Settings settings, Window window) {
  return (size_t)slot * settings.slot_cells + (feature.cell - window.first_cell);
}

// A dense row is in some cell of every column. The root has the first slot.
long2 root_sums(global const long2* histograms, global const long2* column, Settings settings) {
  if (settings.stride == SPARSE) return *histograms;
  long2 sum = (long2)(0, 0);
  for (uint cell = LANE; cell < CELLS_A_COLUMN; cell += LANES) sum += column[cell];
  return sum_of_lanes(sum);
}

void evaluate_one(uint new_place, uint index, uint id, global Node* node,
                  global const Feature* features, global const uint* largest, Settings settings,
                  Window window, ulong key, global const uchar* allowed, global long2* histograms,
                  global Candidate* candidates, local long2* staged) {
  const Feature feature = features[index];
  global long2* cells = histograms + first_cell(node->slot, feature, settings, window);
  const int minus_slot = node->minus_slot;
  const long to_sibling = (long)(minus_slot - node->slot) * (long)settings.slot_cells;
  long2 present = (long2)(0, 0);
#if !FOR_CPU
  const bool is_staged =
      feature.kind == NUMERIC && feature.columns == 1 && feature.bins - 1 < LANES * RUN;
  // Other sub-groups raise this meanwhile. The best split beats any value that it has had, so the
  // moment of reading changes only the work.
  const float to_beat = as_float(((volatile global const uint*)&node->best)[1]);
  if (is_staged) {
    // No load depends on a branch, so that all are in flight together.
    const uint last = feature.bins - 1;
    long2 sums[RUN];
#pragma unroll
    for (uint turn = 0; turn < RUN; ++turn) sums[turn] = cells[min(turn * LANES + LANE, last)];
    if (minus_slot >= 0) {
#pragma unroll
      for (uint turn = 0; turn < RUN; ++turn)
        sums[turn] -= cells[min(turn * LANES + LANE, last) + to_sibling];
    }
    // The children of the last level but one are leaves, and need no histogram.
    const bool is_kept = minus_slot >= 0 && node->depth + 1 < settings.max_depth;
    stoker_sub_group_barrier();
#pragma unroll
    for (uint turn = 0; turn < RUN; ++turn) {
      const uint bin = turn * LANES + LANE;
      if (bin >= feature.bins) continue;
      if (is_kept) cells[bin] = sums[turn];
      staged[bin + bin / RUN] = sums[turn];
      present += sums[turn];
    }
  }
#else
  const bool is_staged = false;
#endif
  for (uint bin = LANE; !is_staged && bin < feature.bins; bin += LANES) {
    global long2* cell = cells + cell_of(bin);
    const long2 sum = minus_slot < 0 ? *cell : *cell - cell[to_sibling];
    if (minus_slot >= 0) *cell = sum;
    present += sum;
  }
  present = sum_of_lanes(present);
  stoker_sub_group_barrier();

  const long2 whole = id == 0 ? root_sums(histograms, cells, settings) : (long2)(node->g, node->h);
  if (id == 0 && index == 0 && LANE == 0) {
    node->g = whole.x;
    node->h = whole.y;
  }

  if (present.y == 0) return;
  if (allowed && !allowed[new_place * (size_t)settings.features + index]) return;
  uint place = index;
  if (!is_drawn(&place, settings.features, settings.features_a_tree, key) ||
      !is_drawn(&place, settings.features_a_tree, settings.features_a_level,
                key + 1 + 2 * node->depth) ||
      !is_drawn(&place, settings.features_a_level, settings.features_a_node, key + 2 + 2 * id)) {
    return;
  }
  const Judge judge = judge_for(settings, largest, node->lower, node->upper);
  Contest contest = {
      whole.x,          whole.y, FIRST(weigh(&judge, (float)whole.x, (float)whole.y).saved),
      feature.monotone, 0,       {0, 0, 0, 0, 0}};
  if (feature.kind == PARTITIONED) {
    try_categories(&contest, &judge, feature, cells);
#if !FOR_CPU
  } else if (is_staged) {
    try_runs(&contest, &judge, feature.bins, staged, whole - present, to_beat);
#endif
  } else {
    try_bins(&contest, &judge, feature, cells, whole - present);
  }
  const ulong best = stoker_sub_group_reduce_max(contest.best);
  if (best == 0 || best != contest.best) return;
  candidates[new_place * (size_t)settings.features + index] = contest.candidate;
  stoker_atomic_max(&node->best, upsample((uint)(best >> 32), ~index));
}

// A sub-group takes a new node and a feature at a time. The larger of two siblings first gets its
// histogram, by taking the smaller's from their parent's.
kernel void evaluate(global const Plan* plan, global Node* nodes, global const Feature* features,
                     global const uint* largest, Settings settings, Window window, ulong key,
                     global const uchar* allowed, global long2* histograms,
                     global Candidate* candidates) {
#if FOR_CPU
  local long2* staged = 0;
#else
  local long2 all_staged[JUDGING_GROUP / LANES * STAGED_CELLS];
  local long2* staged = all_staged + get_local_id(0) / LANES * STAGED_CELLS;
#endif
  const uint first = plan->first_new, count = plan->nodes - first, tasks = count * window.features;
  for (uint task = get_global_id(0) / LANES; task < tasks; task += get_global_size(0) / LANES) {
    // On a GPU all the nodes start together, so that each soon has a gain to beat.
    const uint place = FOR_CPU ? task / window.features : task % count;
    const uint feature = FOR_CPU ? task % window.features : task / count;
    if (nodes[first + place].slot < 0) continue;
    evaluate_one(place, window.first_feature + feature, first + place, nodes + first + place,
                 features, largest, settings, window, key, allowed, histograms, candidates, staged);
  }
}
