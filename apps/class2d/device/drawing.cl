// Pass one's samples by systematic importance sampling. A particle that fits nothing well spreads
// its weight over thousands of samples. DRAWS evenly spaced draws stand for them all, and the
// weight of each is divided by its chance, so the sums over them are right on average.
//
// Half of the chance follows a sample's weight, and half the weight's root. The first half makes
// sure of every heavy sample. The second reaches those that only pass two's finer grid will favour.

#if STOKER_CPU
typedef float16 Few;
enum { FEW = 16 };
#define load_few(from) vload16(0, from)
#define store_few(few, to) vstore16(few, 0, to)
#else
typedef float Few;
enum { FEW = 1 };
#define load_few(from) (*(from))
#define store_few(few, to) (*(to) = (few))
#endif

// For each row, the logarithms of the sums over its shifts of the weights and of their roots. The
// range is a few columns at a time by the particles, and the products have room to read on.
kernel void sum_rows(global const float* reals, global const float* imaginaries,
                     global const float* norms, global const float* class_scores,
                     global const Input* inputs, global const float2* shifts, Sizes sizes,
                     global float2* row_sums) {
  const size_t first = get_global_id(0) * FEW, particle = get_global_id(1);
  const Input input = inputs[particle];
  reals += particle * sizes.shifts * sizes.columns + first;
  imaginaries += particle * sizes.shifts * sizes.columns + first;
  Few tops[2] = {-INFINITY, -INFINITY}, weights[2] = {0.0f, 0.0f}, roots[2] = {0.0f, 0.0f};
  for (uint shift = 0; shift < sizes.shifts; ++shift) {
    const Few even = load_few(reals + shift * sizes.columns) +
                     offset_prior(input, shifts[shift], sizes),
              odd = load_few(imaginaries + shift * sizes.columns);
    tops[0] = max(tops[0], even + odd);
    tops[1] = max(tops[1], even - odd);
  }
  for (uint shift = 0; shift < sizes.shifts; ++shift) {
    const Few even = load_few(reals + shift * sizes.columns) +
                     offset_prior(input, shifts[shift], sizes),
              odd = load_few(imaginaries + shift * sizes.columns);
#pragma unroll
    for (uint side = 0; side < 2; ++side) {
      const Few score = side == 0 ? even + odd : even - odd;
      const Few root = exp(max((score - tops[side]) * 0.5f, -30.0f));
      roots[side] += root;
      weights[side] += root * root;
    }
  }
  float logs[2][2][FEW];
#pragma unroll
  for (uint side = 0; side < 2; ++side) {
    store_few(tops[side] + log(weights[side]), logs[side][0]);
    store_few(tops[side] * 0.5f + log(roots[side]), logs[side][1]);
  }
  for (uint at = 0; at < FEW && first + at < sizes.columns; ++at) {
    const uint column = first + at, owner = column / sizes.column_angles;
    const float common = class_scores[particle * sizes.classes + owner] -
                         norms[particle * sizes.columns + column] / 2;
    global float2* out =
        row_sums + particle * sizes.rows + column + owner * (sizes.angles - sizes.column_angles);
    out[0] = (float2)(logs[0][0][at] + common, logs[0][1][at] + common / 2);
    if (sizes.column_angles != sizes.angles)
      out[sizes.column_angles] = (float2)(logs[1][0][at] + common, logs[1][1][at] + common / 2);
  }
}

// `row_sums` has the rows' weights.
Outcome rank_classes(global const float2* row_sums, Sizes sizes) {
  float best = 0, second = 0;
  uint winner = 0, runner_up = 0;
  for (uint owner = LANE; owner < sizes.classes; owner += LANES) {
    float sum = 0;
    for (uint angle = 0; angle < sizes.angles; ++angle)
      sum += row_sums[owner * sizes.angles + angle].x;
    if (sum > second) {
      second = sum > best ? best : sum;
      runner_up = sum > best ? winner : owner;
    }
    winner = sum > best ? owner : winner;
    best = greater(sum, best);
  }
  uint first_class = winner;
  const float top = best_of_lanes(best, &first_class);
  runner_up = winner == first_class ? runner_up : winner;
  second = best_of_lanes(winner == first_class ? second : best, &runner_up);
  return first_outcome(0, runner_up, log(top) - log(greater(second, 1e-30f)));
}

// The draws lie this many whole steps apart on a line, on which each row has a stretch for its
// chance. Whole numbers add up the same in any order, and a row with no chance gets no stretch.
enum { STEPS = 1 << 20 };

// The first row whose stretch ends after the step.
uint row_at(global const float2* ends, uint rows, uint step) {
  uint low = 0;
  for (uint high = rows - 1; low < high;) {
    const uint middle = (low + high) / 2;
    if (as_uint(ends[middle].y) > step)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

// A particle's samples come out by row and shift, each once. `boosts` gets what their log-weights
// gain for having been drawn by chance. `row_sums` is used up.
kernel void draw_coarse(global const float* reals, global const float* imaginaries,
                        global const float* norms, global const float* class_scores,
                        global const Input* inputs, global const float2* shifts, Sizes sizes,
                        global float2* row_sums, global uint* samples, global float* boosts,
                        global Outcome* outcomes) {
  const size_t particle = get_group_id(0);
  const Input input = inputs[particle];
  row_sums += particle * sizes.rows;
  samples += particle * DRAWS;
  boosts += particle * DRAWS;
  float top = -INFINITY;
  for (uint row = LANE; row < sizes.rows; row += LANES) top = greater(row_sums[row].x, top);
  top = stoker_sub_group_reduce_max(top);
  float2 totals = (float2)(0, 0);
  for (uint row = LANE; row < sizes.rows; row += LANES) {
    const float2 own = exp(max(row_sums[row] - (float2)(top, top / 2), -80.0f));
    row_sums[row] = own;
    totals += own;
  }
  totals = (float2)(stoker_sub_group_reduce_add(totals.x), stoker_sub_group_reduce_add(totals.y));
  const float2 to_chance = (0.5f * DRAWS) / totals;
  uint length = 0;
  for (uint first = 0; first < sizes.rows; first += LANES) {
    const uint row = first + LANE;
    const float chance = row < sizes.rows ? dot(row_sums[row], to_chance) : 0.0f;
    // Scores that have overflowed leave no sample, which the host reports.
    const uint steps = chance <= 2 * DRAWS && isfinite(top) ? (uint)(chance * STEPS) : 0;
    const uint end = claim(&length, steps) + steps;
    if (row < sizes.rows) ((global uint*)row_sums)[2 * row + 1] = end;
  }
  if (LANE == 0) samples[0] = 0;
  stoker_sub_group_barrier();

  uint kept = 0, last = UINT_MAX;
  for (uint draw = LANE; draw < DRAWS; draw += LANES) {
    const uint step = draw * STEPS + min((uint)(input.first_draw * STEPS), (uint)STEPS - 1);
    const uint row = row_at(row_sums, sizes.rows, step);
    const Column column = column_of(row, sizes);
    const float common = class_scores[particle * sizes.classes + column.owner] -
                         norms[particle * sizes.columns + column.column] / 2 - top;
    float left = (float)(step - (row == 0 ? 0 : as_uint(row_sums[row - 1].y))) / STEPS, chance = 0;
    uint shift = 0;
    for (; left >= 0 && shift < sizes.shifts; ++shift, left -= chance) {
      const size_t at = (particle * sizes.shifts + shift) * sizes.columns + column.column;
      const float score = reals[at] + column.sign * imaginaries[at] + common +
                          offset_prior(input, shifts[shift], sizes);
      const float root = exp(max(score * 0.5f, -30.0f));
      chance = root * (root * to_chance.x + to_chance.y);
    }
    // Rounding can leave a draw just past the end of its row, or of the line.
    const uint sample = left < 0 && step < length ? row << SHIFT_BITS | (shift - 1) : UINT_MAX;
    const uint beside = stoker_sub_group_shuffle(sample, (uint)((LANE + LANES - 1) % LANES));
    const bool is_new = sample != UINT_MAX && sample != (LANE == 0 ? last : beside);
    last = stoker_sub_group_shuffle(sample, (uint)(LANES - 1));
    const uint place = claim(&kept, is_new);
    if (!is_new) continue;
    samples[place] = sample;
    boosts[place] = chance < 1 ? -log(chance) : 0.0f;
  }
  Outcome outcome = rank_classes(row_sums, sizes);
  outcome.samples = kept;
  if (LANE == 0) outcomes[particle] = outcome;
}
