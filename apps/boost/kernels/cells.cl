// Passes over raw rows, dense or sparse. The range is the items across a row, by the runs of rows.
// Dense rows have an item for each column, so an item stays in one column.

#define CELLS                                                                           \
  global const float *values, global const long *row_starts, global const int *columns, \
      long first_entry, uint rows, uint width, uint rows_an_item
#define START_OF(row) (row_starts ? row_starts[row] - first_entry : (long)(row)*width)
#define COLUMN_OF(at) (row_starts ? (uint)columns[at] : (uint)get_global_id(0))
#define FOR_MY_ROWS(row)                                                                  \
  for (uint row = get_global_id(1) * rows_an_item, last_ = min(row + rows_an_item, rows); \
       row < last_; ++row)
#define FOR_MY_CELLS(at, row)                                                           \
  for (long at = START_OF(row) + get_global_id(0), end_ = START_OF(row + 1); at < end_; \
       at += get_global_size(0))

kernel void spread_cells(CELLS, global const int* places, uint spread_width, uint clears,
                         global float* dense) {
  FOR_MY_ROWS(row) FOR_MY_CELLS(at, row) {
    const int place = places ? places[COLUMN_OF(at)] : (int)COLUMN_OF(at);
    if (place >= 0) dense[(size_t)row * spread_width + place] = clears ? NAN : values[at];
  }
}

// From sparse rows to a page's, from its row `first_row` on. `source_features` has, for each
// column, the first feature that comes from it or from a later one. A dense page must hold MISSING
// so far. In a sparse one, the first row's entries start at `first_word`.
kernel void bin_cells(CELLS, global const uint* source_features, global const Feature* features,
                      global const float* edges, uint stride, uint first_row, uint first_word,
                      global uchar* page) {
  global int* words = (global int*)page;
  const long to_word = first_word - START_OF(0);
  FOR_MY_ROWS(row) {
    if (stride == SPARSE && get_global_id(0) == 0) {
      if (first_row + row == 0) words[0] = first_word;
      words[first_row + row + 1] = START_OF(row + 1) + to_word;
    }
    FOR_MY_CELLS(at, row) {
      const Feature feature = features[source_features[COLUMN_OF(at)]];
      const uint bin =
          feature.source == COLUMN_OF(at) ? bin_of(values[at], feature, edges) : NO_BIN;
      const int start = feature.column * CELLS_A_COLUMN;
      if (stride == SPARSE) {
        words[at + to_word] = bin == NO_BIN ? start - 1 : start + cell_of(bin);
      } else if (bin != NO_BIN) {
        page[(size_t)(first_row + row) * stride + feature.column + bin / BINS_A_COLUMN] =
            bin % BINS_A_COLUMN;
      }
    }
  }
}

// The kernels below survey a table. Their `weights` are whole numbers, or null if all are 1, and a
// row of no weight is left out.

void add_tally(global uint* tally, uint present, uint least, uint most) {
  if (present == 0) return;
  atomic_add(tally, present);
  // Few values are a new extreme, and a load is far cheaper than an atomic.
  if (~least > tally[1]) atomic_max(tally + 1, ~least);
  if (most > tally[2]) atomic_max(tally + 2, most);
}

// For each column: how many values it has, the complement of the least one's key, and the greatest
// one's key. So all three start from 0.
kernel void tally_cells(CELLS, global const uint* weights, global uint* tallies) {
  uint column = 0, present = 0, least = UINT_MAX, most = 0;
  FOR_MY_ROWS(row) FOR_MY_CELLS(at, row) {
    const float value = values[at];
    if (value != value || (weights && weights[row] == 0)) continue;
    if (COLUMN_OF(at) != column) {
      add_tally(tallies + 3 * column, present, least, most);
      column = COLUMN_OF(at);
      present = most = 0;
      least = UINT_MAX;
    }
    ++present;
    least = min(least, key_of_value(value));
    most = max(most, key_of_value(value));
  }
  add_tally(tallies + 3 * column, present, least, most);
}

// A column's counts start at its entry in `starts`, which is -1 if it is not wanted. `fraction`
// gets the least of the columns and values that are not whole codes.
kernel void count_codes(CELLS, global const uint* weights, global const int* starts,
                        global uint* counts, global ulong* fraction) {
  FOR_MY_ROWS(row) FOR_MY_CELLS(at, row) {
    const int start = starts[COLUMN_OF(at)];
    if (start < 0 || (weights && weights[row] == 0) || values[at] != values[at]) continue;
    const uint code = (uint)values[at];
    if ((float)code != values[at])
      stoker_atomic_min(fraction, upsample(COLUMN_OF(at), as_uint(values[at])));
    atomic_inc(counts + start + code);
  }
}

// Appends each drawn value of the columns in [first, end) at its column's cursor. Without `keys`,
// the cursors only count.
kernel void draw_cells(CELLS, global const uint* weights, ulong first_row,
                       global const ulong* drawn_below, uint first, uint end, global uint* cursors,
                       global uint* keys, global uint* drawn_weights) {
  FOR_MY_ROWS(row) {
    const uint draw = draw_of(first_row + row), weight = weights ? weights[row] : UNIT_WEIGHT;
    if (weight == 0) continue;
    FOR_MY_CELLS(at, row) {
      const uint column = COLUMN_OF(at);
      if (column < first || column >= end || draw >= drawn_below[column]) continue;
      const float value = values[at];
      if (value != value) continue;
      const uint place = atomic_inc(cursors + (column - first));
      if (!keys) continue;
      keys[place] = key_of_value(value);
      drawn_weights[place] = weight;
    }
  }
}

// Puts each column's least and greatest value, with no weight, where its cursor has stopped. The
// range is the columns.
kernel void add_ends(global const uint* cursors, global const float2* ends, global uint* keys,
                     global uint* weights) {
  const uint at = cursors[get_global_id(0)];
  keys[at] = key_of(ends[get_global_id(0)].x);
  keys[at + 1] = key_of(ends[get_global_id(0)].y);
  weights[at] = weights[at + 1] = 0;
}

// A sub-group takes a column's sorted sample, and leaves its distinct keys, their count, and the
// weight before each and after the last. So `before` has one more element for each column.
kernel void merge_equals(global const uint* starts, global const uint* keys,
                         global const uint* weights, global uint* distinct, global ulong* before,
                         global uint* counts) {
  const uint column = get_group_id(0), first = starts[column], end = starts[column + 1];
  distinct += first;
  before += first + column;
  ulong total = 0;
  uint count = 0;
  for (uint at = first + LANE; at - LANE < end; at += LANES) {
    const uint key = keys[min(at, end - 1)];
    const ulong weight = at < end ? weights[at] : 0;
    const uint is_new = at < end && (at == first || key != keys[at - 1]);
    total += stoker_sub_group_scan_inclusive_add(weight);
    count += stoker_sub_group_scan_inclusive_add(is_new);
    if (is_new) {
      distinct[count - 1] = key;
      before[count - 1] = total - weight;
    }
    total = stoker_sub_group_shuffle(total, (uint)(LANES - 1));
    count = stoker_sub_group_shuffle(count, (uint)(LANES - 1));
  }
  if (LANE != 0) return;
  before[count] = total;
  counts[column] = count;
}

// From what that leaves, to the lower bounds of each column's bins and their count. The range is
// the columns.
kernel void cut_samples(global const uint* starts, global const uint* distinct,
                        global const ulong* before, global uint* counts, uint bins,
                        global const uint* bound_starts, global uint* bounds) {
  const uint column = get_global_id(0);
  distinct += starts[column];
  before += starts[column] + column;
  bounds += bound_starts[column];
  const uint count = counts[column] = cut_into_bins(before, counts[column], bins, bounds);
  for (uint bin = 0; bin < count; ++bin) bounds[bin] = as_uint(from_key(distinct[bounds[bin]]));
}

// The sum of a hash of each value and its place, as a checkpoint's digest has it.
kernel void hash_cells(CELLS, ulong first_row, global ulong* digest) {
  ulong sum = 0;
  FOR_MY_ROWS(row) FOR_MY_CELLS(at, row) {
    if (values[at] != values[at]) continue;
    sum +=
        scramble(scramble(first_row + row + 1) + upsample(COLUMN_OF(at), key_of_value(values[at])));
  }
  stoker_atomic_add(digest, sum);
}
