// One step in finding the k-th key, from its highest digit down. `found` holds its digits so far,
// and `wanted` its rank among the keys that share those. `counts` has those keys by their next
// digit.
kernel void choose_digit(global const long* counts, global ulong* found, global long* wanted) {
  long rank = *wanted;
  uint digit = 0;
  for (; digit < 255 && counts[digit] < rank; ++digit) rank -= counts[digit];
  *found = *found << 8 | digit;
  *wanted = rank;
}
