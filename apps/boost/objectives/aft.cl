// Accelerated failure time, as an objective and as a metric. A row's two labels bound its time,
// whose logarithm is the margin plus scaled noise. The settings are the noise's distribution and
// scale.

typedef struct {
  float density;
  float slope, curvature;  // of the density's logarithm; the second with its sign turned
  float below, above;      // each accurate where it is small
} Noise;

// The normal distribution's mass past `z`, which is positive. The polynomial is fitted to 2e-7.
float normal_tail(float z) {
  const float t = reciprocal(fma(z, 0.353553391f, 1.0f));
  float sum = fma(fma(fma(0.00268180662f, t, -0.0727800393f), t, 0.314741089f), t, -0.524594196f);
  sum = fma(fma(fma(sum, t, 0.306782377f), t, -0.0407623954f), t, 0.20714195f);
  sum = fma(fma(fma(sum, t, 0.242237823f), t, 0.282469505f), t, 0.282082046f);
  return 0.5f * t * sum * exponential(greater(-0.5f * z * z, -70.0f));
}

Noise noise_at(float z, float distribution) {
  if (distribution == AFT_NORMAL) {
    const float tail = normal_tail(magnitude(z));
    const Noise normal = {0.39894228f * exponential(greater(-0.5f * z * z, -70.0f)), -z, 1,
                          z < 0 ? tail : 1 - tail, z < 0 ? 1 - tail : tail};
    return normal;
  }
  if (distribution == AFT_LOGISTIC) {
    const float below = sigmoid(z), above = sigmoid(-z);
    const Noise logistic = {below * above, above - below, 2 * below * above, below, above};
    return logistic;
  }
  const float w = exponential(z), above = exponential(greater(-w, -70.0f));
  const float below = w < 0.02f ? w * fma(fma(w, 0.166666667f, -0.5f), w, 1.0f) : 1 - above;
  const Noise extreme = {exponential(greater(z - w, -70.0f)), 1 - w, w, below, above};
  return extreme;
}

#define FARTHEST_NOISE 40.0f
#define LEAST_LIKELIHOOD 1e-12f

typedef struct {
  float likelihood, g, h;
} Fit;

Fit fit_of(Row row) {
  const float distribution = row.settings[0], inverse = reciprocal(row.settings[1]);
  const float lower = row.labels[0], upper = row.labels[row.rows];
  const float from = lower < FLT_MIN
                         ? -FARTHEST_NOISE
                         : bounded((logarithm(lower) - row.margin) * inverse, FARTHEST_NOISE);
  const float to = upper > FLT_MAX
                       ? FARTHEST_NOISE
                       : bounded((logarithm(upper) - row.margin) * inverse, FARTHEST_NOISE);
  const Noise start = noise_at(from, distribution), end = noise_at(to, distribution);
  const float mass = from > 0 ? start.above - end.above : end.below - start.below;
  const bool is_narrow = to - from < 0.01f;
  if (!is_narrow && mass >= LEAST_LIKELIHOOD) {
    const float share = reciprocal(mass), g = (end.density - start.density) * share;
    const float bend = (end.density * end.slope - start.density * start.slope) * share;
    const Fit interval = {mass, g * inverse, (g * g - bend) * inverse * inverse};
    return interval;
  }
  // A narrow interval acts as its middle does, and a far one as its nearer end.
  const Noise point = noise_at(is_narrow ? 0.5f * (from + to) : from > 0 ? from : to, distribution);
  const float extent = lower == upper ? inverse * reciprocal(lower) : is_narrow ? to - from : 0;
  const Fit fit = {point.density * extent, point.slope * inverse,
                   point.curvature * inverse * inverse};
  return fit;
}

float2 gradient(Row row) {
  const Fit fit = fit_of(row);
  return (float2)(bounded(fit.g, 15.0f), lesser(greater(fit.h, 1e-16f), 15.0f));
}

float row_loss(Row row, float prediction) {
  return -logarithm(greater(fit_of(row).likelihood, LEAST_LIKELIHOOD));
}
