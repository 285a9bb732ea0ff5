// Pass one. A sample's log-weight is its prior, plus Re(w h X conj A), less w h h |A|^2 / 2.
// `waves` has a cosine and a sine plane for each coarse shift, then for (+,+) and for (+,-).

// The left operands of pass one. The range is runs of coarse pixels, by the shifts, by the
// particles.
kernel void shift_spectra(global const Run* planes, global const Run* waves, Sizes sizes,
                          global Run* reals, global Run* imaginaries, global Run* weights) {
  const size_t at = get_global_id(0), shift = get_global_id(1), particle = get_global_id(2);
  const size_t plane = sizes.pixels / RUN, coarse = sizes.coarse_pixels / RUN;
  planes += particle * PLANES * plane + at;
  const Run re = planes[MATCH_RE * plane], im = planes[MATCH_IM * plane];
  const Run cosine = waves[2 * shift * plane + at], sine = waves[(2 * shift + 1) * plane + at];
  const size_t place = (particle * sizes.shifts + shift) * coarse + at;
  reals[place] = re * cosine + im * sine;
  imaginaries[place] = im * cosine - re * sine;
  if (shift == 0) weights[particle * coarse + at] = planes[MATCH_WEIGHT * plane];
}

// Puts a block's columns of a product among all the others. The range is the block's columns by the
// product's lines.
kernel void place_block(global const float* from, uint first, uint columns, global float* to) {
  const size_t column = get_global_id(0), line = get_global_id(1);
  to[line * columns + first + column] = from[line * get_global_size(0) + column];
}

// The part of a log-weight that depends on the class but not on the pose: the class's prior, and
// how much better its own noise explains the particle's power than the common noise does. The range
// is the classes by the particles.
kernel void score_classes(global const float* shell_powers, global const float* precisions,
                          global const float* filters, global const uint* shell_starts,
                          global const Input* inputs, global const Prior* priors, Sizes sizes,
                          global float* class_scores) {
  const size_t owner = get_global_id(0), particle = get_global_id(1);
  float score = priors[owner].log_share;
  for (uint shell = 1; priors[owner].scatters && shell <= sizes.match_radius; ++shell) {
    score += sizes.temper * (1 - filters[owner * sizes.pixels + shell_starts[shell]]) / 2 *
             shell_powers[particle * sizes.shells + shell] *
             precision_of(precisions, inputs + particle, shell, sizes);
  }
  if (owner == inputs[particle].last_class) score -= inputs[particle].self_match;
  class_scores[particle * sizes.classes + owner] =
      priors[owner].barred_side == inputs[particle].side ? -INFINITY : score;
}

// `shift` is counted from the mean offset of the class.
float offset_prior(Input input, float2 shift, Sizes sizes) {
  const float x = input.shift_x + shift.x, y = input.shift_y + shift.y;
  return -(x * x + y * y) * sizes.offset_weight;
}

// Where the products hold a row. Its score is that of the real parts, plus `sign` times that of the
// imaginary ones.
typedef struct {
  uint owner, column;
  float sign;
} Column;

Column column_of(uint row, Sizes sizes) {
  const uint owner = row / sizes.angles, angle = row - owner * sizes.angles;
  const bool is_mirrored = angle >= sizes.column_angles;
  const Column column = {owner, (owner - is_mirrored) * sizes.column_angles + angle,
                         is_mirrored ? -1.0f : 1.0f};
  return column;
}

Outcome first_outcome(uint samples, uint runner_up, float lead) {
  const Outcome outcome = {samples, runner_up, lead, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  return outcome;
}

// Keeps the likeliest samples. A particle's `reals` and `imaginaries` are by shift and column, and
// `scores` is room by shift and row. Its samples come out by row and shift.
kernel void keep_coarse(global const float* reals, global const float* imaginaries,
                        global const float* norms, global const float* class_scores,
                        global const Input* inputs, global const Prior* priors,
                        global const float2* shifts, Sizes sizes, global float* scores,
                        global uint* samples, global Outcome* outcomes) {
  local uint bins[512];
  const size_t particle = get_group_id(0), rows = sizes.rows;
  const Input input = inputs[particle];
  scores += particle * sizes.shifts * rows;
  samples += particle * sizes.most_samples;
  float best = -INFINITY, second = -INFINITY;
  uint winner = 0, runner_up = 0;
  for (uint row = LANE; row < rows; row += LANES) {
    const Column column = column_of(row, sizes);
    const uint owner = column.owner;
    const float2 mean = (float2)(priors[owner].x, priors[owner].y);
    const float common = class_scores[particle * sizes.classes + owner] -
                         norms[particle * sizes.columns + column.column] / 2;
    float top = -INFINITY;
    for (uint shift = 0; shift < sizes.shifts; ++shift) {
      const size_t at = (particle * sizes.shifts + shift) * sizes.columns + column.column;
      const float score = reals[at] + column.sign * imaginaries[at] + common +
                          offset_prior(input, shifts[shift] - mean, sizes);
      scores[shift * rows + row] = score;
      top = greater(score, top);
    }
    if (owner != winner && top > second) {
      second = top > best ? best : top;
      runner_up = top > best ? winner : owner;
    }
    winner = top > best ? owner : winner;
    best = greater(top, best);
  }
  uint first_class = winner;
  const float top = best_of_lanes(best, &first_class);
  runner_up = winner == first_class ? runner_up : winner;
  second = best_of_lanes(winner == first_class ? second : best, &runner_up);

  const Cut cut = find_cut(scores, sizes.shifts * rows, top, sizes.most_samples, bins);
  uint kept = 0, ties = 0;
  for (uint first = 0; first < rows; first += LANES) {
    const uint row = first + LANE, count = row < rows ? sizes.shifts : 0;
    uint below = 0, at_cut = 0;
    for (uint shift = 0; shift < count; ++shift) {
      const uint key = key_of(top, scores[shift * rows + row]);
      below += key < cut.key;
      at_cut += key == cut.key;
    }
    at_cut = min(at_cut, cut.ties - min(claim(&ties, at_cut), cut.ties));
    uint place = claim(&kept, below + at_cut);
    for (uint shift = 0, end = place + below + at_cut; place < end; ++shift) {
      const uint key = key_of(top, scores[shift * rows + row]);
      if (key > cut.key || (key == cut.key && at_cut == 0)) continue;
      at_cut -= key == cut.key;
      samples[place++] = row << SHIFT_BITS | shift;
    }
  }
  const Outcome outcome = first_outcome(kept, runner_up, top - second);
  if (LANE == 0) outcomes[particle] = outcome;
}
