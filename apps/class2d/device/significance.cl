// Finds the likeliest samples that hold 0.999 of the weight, by two histograms and no sort.

// A key is the distance below the best log-weight, in steps of 1/2048.
enum { LAST_KEY = 65535 };
uint key_of(float best, float log_weight) {
  const float steps = (best - log_weight) * 2048;
  return steps < LAST_KEY ? (uint)steps : LAST_KEY;
}

// Samples are kept below `key`, and the first `ties` at it.
typedef struct {
  uint key, ties;
} Cut;

void count_into(local uint* bin, uint amount) {
#if LANES == 1
  *bin += amount;
#else
  atomic_add(bin, amount);
#endif
}

void clear(local uint* bins, uint count) {
  stoker_sub_group_barrier();
  for (uint bin = LANE; bin < count; bin += LANES) bins[bin] = 0;
  stoker_sub_group_barrier();
}

// `bins` has room for 512. Weights are summed as whole numbers, each beside its bin's heaviest.
Cut find_cut(global const float* log_weights, uint count, float best, uint most, local uint* bins) {
  const float bin_ratio = 0.882496903f, key_ratio = 0.999511838f;
  clear(bins, 512);
  for (uint at = LANE; at < count; at += LANES) {
    const uint key = key_of(best, log_weights[at]);
    if (key == LAST_KEY) continue;
    const float below = (key % 256) / 2048.0f;
    count_into(bins + key / 256, 1);
    count_into(bins + 256 + key / 256, (uint)(512 * (1 - below * (1 - below / 2)) + 0.5f));
  }
  stoker_sub_group_barrier();
  float wanted = 0, weight = 1;
  for (uint bin = 0; bin < 256; ++bin, weight *= bin_ratio) wanted += bins[256 + bin] * weight;
  wanted *= 0.999f / 512;
  uint bin = 0;
  for (weight = 1; bin < 255 && bins[256 + bin] * weight / 512 < wanted && bins[bin] < most;
       ++bin, weight *= bin_ratio) {
    wanted -= bins[256 + bin] * weight / 512;
    most -= bins[bin];
  }

  clear(bins, 256);
  for (uint at = LANE; at < count; at += LANES) {
    const uint key = key_of(best, log_weights[at]);
    if (key / 256 == bin) count_into(bins + key % 256, 1);
  }
  stoker_sub_group_barrier();
  uint low = 0;
  for (; low < 255 && bins[low] * weight < wanted && bins[low] < most; ++low, weight *= key_ratio) {
    wanted -= bins[low] * weight;
    most -= bins[low];
  }
  const Cut cut = {bin * 256 + low, min(most, (uint)min(wanted / weight, (float)bins[low]) + 1)};
  return cut;
}

// Adds every lane's amount to `total`, and gives what it was before this lane's.
uint claim(uint* total, uint amount) {
  const uint through = *total + stoker_sub_group_scan_inclusive_add(amount);
  *total = stoker_sub_group_shuffle(through, (uint)(LANES - 1));
  return through - amount;
}

// The greatest of the lanes' values, and the least of the places that have it.
float best_of_lanes(float value, uint* place) {
  const float best = stoker_sub_group_reduce_max(value);
  *place = stoker_sub_group_reduce_min(value == best ? *place : UINT_MAX);
  return best;
}
