// The sums of histogram.cl, for sparse rows. `column_cells` has each column's first cell.

#if FOR_CPU

// An item has a band of the columns to itself, so it needs no atomics. `band_starts` has each
// band's first column, and the end of the last. The range is the bands by the builds.
kernel void sparse_histogram(global const Plan* plan, global const Build* builds,
                             global const Split* splits, uint parts, global const uchar* page,
                             global const uint* column_cells, global const uint* band_starts,
                             uint slot_cells, Window window, uint rows, global const uint* lists,
                             global const int2* gradients, global long2* histograms) {
  const uint band = get_group_id(0), build = get_group_id(1);
  if (build >= plan->builds) return;
  global const int* words = (global const int*)page;
  const uint2 range = rows_of(builds[build], splits);
  const uint depth = builds[build].depth;
  const int least = band_starts[band] * CELLS_A_COLUMN,
            end = band_starts[band + 1] * CELLS_A_COLUMN;
  histograms += (size_t)(plan->first_slot + build) * slot_cells;
  long2 whole = (long2)(0, 0);
  // The cells are far apart, so a run of them is fetched before any is added to.
  enum { RUN = 64 };
  uint cells[RUN], count = 0;
  int2 pairs[RUN];
  for (uint at = range.x; at < range.y; ++at) {
    const uint row = ROW_AT(lists, rows, depth, at);
    const int2 pair = gradients[row];
    if (pair.y == 0) continue;
    whole += convert_long2(pair);
    const uint row_end = words[row + 1];
    for (uint word = first_entry_from(words, row, least); word < row_end && words[word] < end;
         ++word) {
      const uint entry = words[word];
      if (entry % CELLS_A_COLUMN == MISSING) continue;
      const uint place = count++ % RUN;
      if (count > RUN) histograms[cells[place]] += convert_long2(pairs[place]);
      cells[place] =
          column_cells[entry / CELLS_A_COLUMN] + entry % CELLS_A_COLUMN - window.first_cell;
      pairs[place] = pair;
      prefetch(histograms + cells[place], 1);
    }
  }
  for (uint place = 0; place < min(count, (uint)RUN); ++place)
    histograms[cells[place]] += convert_long2(pairs[place]);
  if (band == 0 && depth == 0) *histograms += whole;
}

#else

// A sub-group takes a row. Two lanes take an entry's gradient and hessian, which share a sector.
// The range is one group by the tiles.
kernel void sparse_histogram(global const Plan* plan, global const Build* builds,
                             global const Split* splits, uint parts, global const uchar* page,
                             global const uint* column_cells, global const uint* band_starts,
                             uint slot_cells, Window window, uint rows, global const uint* lists,
                             global const int* gradients, global long* histograms) {
  const Tile tile = find_tile(get_group_id(1), parts, plan, builds, splits);
  global const int* words = (global const int*)page;
  const uint which = LANE % 2;
  histograms += (size_t)(plan->first_slot + tile.build) * slot_cells * 2 + which;
  long whole = 0;
  for (uint at = tile.begin + get_local_id(0) / LANES; at < tile.end;
       at += get_local_size(0) / LANES) {
    const size_t row = ROW_AT(lists, rows, tile.depth, at);
    const long amount = gradients[row * 2 + which];
    if (amount == 0) continue;
    whole += amount;
    for (uint word = words[row] + LANE / 2, end = words[row + 1]; word < end; word += LANES / 2) {
      const uint entry = words[word], column = entry / CELLS_A_COLUMN,
                 byte = entry % CELLS_A_COLUMN;
      if (byte == MISSING || column - window.first_column >= window.columns) continue;
      stoker_atomic_add(histograms + (size_t)(column_cells[column] + byte - window.first_cell) * 2,
                        amount);
    }
  }
  if (tile.depth == 0 && LANE < 2 && whole != 0) stoker_atomic_add(histograms, whole);
}

#endif
