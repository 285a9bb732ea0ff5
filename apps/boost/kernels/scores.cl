// A metric's sum over the rows. It is exact, so that training stops early at the same round
// anywhere.

float prediction_of(Row row, uint link) {
  if (link == GAPS) {
    float expectile = row.margins[0];
    for (uint output = 1; output <= row.output; ++output)
      expectile += gap_of(row.margins[output * row.rows]);
    return expectile;
  }
  if (link != SORTED) return linked(row.margin, link);
  // The greatest margin that has at most `output` others below it.
  float found = -INFINITY;
  for (uint output = 0; output < row.outputs; ++output) {
    const float margin = row.margins[output * row.rows];
    uint below = 0;
    for (uint other = 0; other < row.outputs; ++other)
      below += row.margins[other * row.rows] < margin;
    if (below <= row.output) found = greater(found, margin);
  }
  return found;
}

// A row's term is the sum over its outputs, but its classes have one loss together. A sub-group may
// have 2^23 rows.
kernel void score(global const float* margins, global const float* labels, uint label_step,
                  global const float* weights, global const float* settings, uint rows,
                  uint outputs, uint link, global long* limbs) {
  long sums[SCORE_LIMBS / 2];
  for (uint at = 0; at < SCORE_LIMBS / 2; ++at) sums[at] = 0;
  FOR_MY_SHARE(row, (size_t)rows) {
    float term = 0;
    for (uint output = 0; output < (link == SOFTMAX ? 1 : outputs); ++output) {
      const Row it = row_at(row, rows, output, outputs, margins, labels, label_step, settings);
      term += row_loss(it, prediction_of(it, link));
    }
    if (weights) term = weights[row] == 0 ? 0 : term * weights[row];
    // The last pair of limbs gets the terms that are vast or not finite, and no others.
    if (!(magnitude(term) < 0x1p113f)) term = 0x1p113f;
    const uint exponent = as_uint(term) >> 23 & 255;
    const long size =
        exponent == 0 ? 0 : (long)((as_uint(term) & 0x7FFFFF) | 0x800000) << exponent % 16;
    sums[exponent / 16] += term < 0 ? -size : size;
  }
  for (uint at = 0; at < SCORE_LIMBS / 2; ++at) {
    const long sum = stoker_sub_group_reduce_add(sums[at]);
    if (LANE != 0 || sum == 0) continue;
    stoker_atomic_add(limbs + 2 * at, sum & 0xFFFFFFFFl);
    stoker_atomic_add(limbs + 2 * at + 1, sum >> 32);
  }
}
