// What a leaf or a split is worth. A CPU weighs eight at once, by the same operations.

#if FOR_CPU
typedef float8 Reals;
typedef int8 Wholes;
#define as_reals as_float8
#define as_wholes as_int8
#define FIRST(values) (values).s0
#else
typedef float Reals;
typedef int Wholes;
#define as_reals as_float
#define as_wholes as_int
#define FIRST(values) (values)
#endif

typedef struct {
  Settings settings;
  float g_unit, h_unit, lower, upper;
} Judge;

Judge judge_for(Settings settings, global const uint* largest, float lower, float upper) {
  const Judge judge = {settings, unit_of(largest[0]), unit_of(largest[1]), lower, upper};
  return judge;
}

// A leaf's weight, and twice the loss that it saves.
typedef struct {
  Reals weight, saved;
} Leaves;

__attribute__((always_inline)) Leaves weigh(const Judge* judge, Reals g_sum, Reals h_sum) {
  const Reals raw = g_sum * judge->g_unit, alpha = judge->settings.alpha, least = 1e-30f;
  const Reals g = raw - lesser(greater(raw, -alpha), alpha);
  const Reals h = greater(h_sum * judge->h_unit + judge->settings.lambda, least);
  Reals inverse = as_reals((int)RECIPROCAL_GUESS - as_wholes(h));
  inverse = NEWTON_STEP(inverse, h);
  inverse = NEWTON_STEP(inverse, h);
  inverse = NEWTON_STEP(inverse, h);
  const Reals lower = judge->lower, upper = judge->upper;
  const Reals weight = lesser(greater(0.0f - g * inverse, lower), upper);
  const Leaves leaves = {weight, -weight * fma(h, weight, 2.0f * g)};
  return leaves;
}

#define IS_HEAVY_ENOUGH(judge, h_sum) \
  (((h_sum) > 0.0f) & ((h_sum) * (judge)->h_unit >= (judge)->settings.min_child_weight))

// It is 0 if the rows are too light for a leaf.
float weight_of(const Judge* judge, long g_sum, long h_sum) {
  return IS_HEAVY_ENOUGH(judge, (float)h_sum)
             ? FIRST(weigh(judge, (float)g_sum, (float)h_sum).weight)
             : 0;
}

#if !FOR_CPU
// Whether the two leaves surely save less than `least` together. No penalty or bound lets a leaf
// save more than g^2 / (h + lambda), and that takes far less work than the gain. Near the ends of
// the floats' range it does not say so.
bool saves_less(const Judge* judge, float least, float left_g, float left_h, float right_g,
                float right_h) {
  left_g *= judge->g_unit;
  right_g *= judge->g_unit;
  left_h = fma(left_h, judge->h_unit, judge->settings.lambda);
  right_h = fma(right_h, judge->h_unit, judge->settings.lambda);
  const float bound = least * left_h * right_h;
  return fma(left_g * left_g, right_h, right_g * right_g * left_h) < bound && bound < FLT_MAX &&
         lesser(least, lesser(left_h, right_h)) > 1e-9f;
}
#endif

// The gain's bits, or 0 if the split is not allowed.
__attribute__((always_inline)) Wholes gain_of(const Judge* judge, float saved_unsplit, int monotone,
                                              Reals left_g, Reals left_h, Reals right_g,
                                              Reals right_h) {
  const Leaves left = weigh(judge, left_g, left_h), right = weigh(judge, right_g, right_h);
  const Reals gain = left.saved + right.saved - saved_unsplit;
  const Wholes none = 0, is_allowed = IS_HEAVY_ENOUGH(judge, left_h) &
                                      IS_HEAVY_ENOUGH(judge, right_h) & (gain > 1e-6f) &
                                      ((float)monotone * (left.weight - right.weight) <= 0.0f);
  return is_allowed ? as_wholes(gain) : none;
}
