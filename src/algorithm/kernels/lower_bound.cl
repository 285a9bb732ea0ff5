// For each value, how many of the sorted keys come before it.
kernel void lower_bound(global const KEY* sorted, ulong count, global const KEY* values,
                        global POSITION* out) {
  const KEY value = ordered(values[get_global_id(0)]);
  ulong low = 0;
  // The answer lies from `low` to `low + count`. Halving takes the same steps for every value.
  for (; count > 1; count -= count / 2) {
    if (ordered(sorted[low + count / 2 - 1]) < value) low += count / 2;
  }
  out[get_global_id(0)] = low + (count == 1 && ordered(sorted[low]) < value);
}
