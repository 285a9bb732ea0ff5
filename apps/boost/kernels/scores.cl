// A metric's sum over the rows. It is exact, so that training stops early at the same round
// anywhere.

float prediction_of(float margin, uint loss) {
  if (loss == LOGISTIC) return sigmoid(margin);
  return loss == POISSON ? exponential(margin) : margin;
}

float class_loss(global const float* margins, size_t rows, uint outputs, uint label, uint metric) {
  uint top = 0;
  for (uint output = 1; output < outputs; ++output)
    top = margins[output * rows] > margins[top * rows] ? output : top;
  if (metric == MERROR) return top != label;
  float sum = 0;
  for (uint output = 0; output < outputs; ++output)
    sum += exponential(margins[output * rows] - margins[top * rows]);
  return lesser(logarithm(sum) + (margins[top * rows] - margins[label * rows]), 36.8413615f);
}

// Poisson's lacks its constant term.
float row_loss(float prediction, float label, uint metric) {
  const float miss = prediction - label;
  if (metric == RMSE) return miss * miss;
  if (metric == MAE) return greater(miss, -miss);
  if (metric == ERROR) return prediction > 0.5f ? 1 - label : label;
  const float likely = label * logarithm(greater(prediction, 1e-16f));
  if (metric == POISSON_NLOGLIK) return greater(prediction, 1e-16f) - likely;
  return -likely - (1 - label) * logarithm(greater(1 - prediction, 1e-16f));
}

// A sub-group may have 2^23 rows.
kernel void score(global const float* margins, global const float* labels,
                  global const float* weights, uint rows, uint outputs, uint loss, uint metric,
                  global long* limbs) {
  long sums[SCORE_LIMBS / 2];
  for (uint at = 0; at < SCORE_LIMBS / 2; ++at) sums[at] = 0;
  FOR_MY_SHARE(row, (size_t)rows) {
    float term = loss == SOFTMAX
                     ? class_loss(margins + row, rows, outputs, (uint)labels[row], metric)
                     : row_loss(prediction_of(margins[row], loss), labels[row], metric);
    if (weights) term *= weights[row];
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
