// How values are drawn for the bins, and how a sample is cut. The host does so for its own arrays
// and the device for its own, with one result. This is OpenCL C, and C++ inside a namespace.

// What a weight of 1 becomes, as a whole number, if no row is heavier.
enum { UNIT_WEIGHT = 1 << 26 };

// A feature's sample has the rows whose draw is below a bound.
static inline uint draw_of(ulong row_in_whole) {
  return (uint)scramble((row_in_whole + 1) * 0x9E3779B97F4A7C15UL);
}

static inline ulong weight_between(global const ulong* before, uint values, uint first,
                                   uint count) {
  return before[min(first + count, values)] - before[first];
}

// Cuts some distinct values, in order, into at most `bins` bins, and gives their count. `before`
// has the weight before each value and after the last, and `firsts` gets each bin's first value. A
// value that is heavier than a bin has one to itself, and the others share the rest evenly.
static inline uint cut_into_bins(global const ulong* before, uint values, uint bins,
                                 global uint* firsts) {
  ulong light_left = before[values];
  const ulong heavy = light_left / bins + 1;
  uint heavy_left = 0;
  // Most runs of values hold no heavy one and start no bin. Both loops take such a run in one step,
  // and halve any other.
  for (uint at = 0, run = 1; at < values;) {
    const ulong weight = weight_between(before, values, at, run);
    if (weight >= heavy && run > 1) {
      run /= 2;
      continue;
    }
    at += run;
    if (weight < heavy) {
      run *= 2;
    } else {
      light_left -= weight;
      ++heavy_left;
    }
  }
  uint count = 0;
  ulong filled = 0;
  ulong wanted = 0;
  for (uint at = 0, run = 1; at < values && count < bins;) {
    const uint bins_left = bins - count;
    const uint values_left = values - at;
    const ulong weight = weight_between(before, values, at, run);
    if (run > 1 &&
        (weight >= heavy || filled + weight >= wanted || values_left < bins_left + run)) {
      run /= 2;
      continue;
    }
    const bool is_heavy = weight >= heavy;
    if (filled >= wanted || values_left <= bins_left || (is_heavy && bins_left > heavy_left)) {
      firsts[count++] = at;
      wanted = is_heavy ? 0 : light_left / (max(bins_left, heavy_left + 1) - heavy_left);
      filled = 0;
    }
    filled += weight;
    if (is_heavy) {
      --heavy_left;
      wanted = 0;
    } else {
      light_left -= weight;
    }
    // A new bin tries half of its likely length first.
    const bool is_new = firsts[count - 1] == at;
    at += run;
    if (is_new) run = max(values_left / bins_left / 2, 1U);
  }
  return count;
}
