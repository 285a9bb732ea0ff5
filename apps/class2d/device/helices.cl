// Helical segments. These kernels amend what the others leave, and no other run launches them.

// Masks each image again, with the circle narrowed to its tube. The range is as that of `prepare`.
kernel void mask_tubes(global const float* unmasked, global const Segment* segments,
                       global const float* mask, float radius, Sizes sizes, global float* masked) {
  const size_t particle = get_group_id(0);
  const uint box = sizes.box, pitch = sizes.pitch;
  const Segment segment = segments[particle];
  const float middle = box / 2;
  unmasked += particle * pitch * pitch;
  masked += particle * pitch * pitch;
  float background = 0, outside = 0;
  for (uint y = 0; y < box; ++y) {
    for (uint x = LANE; x < box; x += LANES) {
      const float across = fabs(segment.sine * (x - middle) + segment.cosine * (y - middle));
      const float beyond = clamp((across - radius) / (float)MASK_EDGE, 0.0f, 1.0f);
      const float inside = mask[y * pitch + x] * (1 + cospi(beyond)) / 2;
      masked[y * pitch + x] = inside;
      background += unmasked[y * pitch + x] * (1 - inside);
      outside += 1 - inside;
    }
  }
  outside = stoker_sub_group_reduce_add(outside);
  background = stoker_sub_group_reduce_add(background) / greater(outside, 1e-6f);
  for (uint y = 0; y < box; ++y) {
    for (uint x = LANE; x < box; x += LANES) {
      const uint at = y * pitch + x;
      masked[at] = background + masked[at] * (unmasked[at] - background);
    }
  }
}

// Pass two lets a sample lie this much farther out than pass one does, so that rounding cannot bar
// all that pass one kept.
#define SLACK 1.001f

// The log-prior of a fine angle, which `turn` is the cosine and the sine of.
float angle_prior(float2 turn, Segment segment, Limits limits, float slack) {
  const float cosine = turn.x * segment.cosine + turn.y * segment.sine,
              sine = turn.y * segment.cosine - turn.x * segment.sine;
  const float away = atan2(fabs(sine), limits.is_bimodal ? fabs(cosine) : cosine);
  return away > limits.angle_reach * slack ? -INFINITY : -away * away * limits.angle_weight;
}

float along_axis(float2 shift, global const Input* input, Segment segment) {
  return segment.cosine * (input->shift_x + shift.x) - segment.sine * (input->shift_y + shift.y);
}

// What makes the prior on offsets flat along the axis and ends it at the rise, for one of a coarse
// shift's four fine ones. The search takes that prior at the coarse shift.
float rise_prior(float2 shift, uint fine, global const Input* input, Segment segment, Sizes sizes,
                 float slack) {
  if (segment.reach == 0) return 0;
  const float x = fine % 2 == 0 ? sizes.quarter_step : -sizes.quarter_step;
  const float coarse = along_axis(shift, input, segment),
              own = along_axis(shift + (float2)(x, fine % 4 < 2 ? x : -x), input, segment);
  return fabs(own) > segment.reach * slack ? -INFINITY : coarse * coarse * sizes.offset_weight;
}

float coarse_angle_prior(global const float2* fine_turns, uint angle, Segment segment,
                         Limits limits) {
  return fmax(angle_prior(fine_turns[2 * angle], segment, limits, 1),
              angle_prior(fine_turns[2 * angle + 1], segment, limits, 1));
}

// A coarse sample gets the priors of the best of its fine ones. The range is the columns by the
// particles. A column's two scores are held as their mean and half their difference, so one that is
// barred stays a gap below the other: far enough to have no weight, and near enough to spare the
// other's digits.
kernel void weigh_coarse(global float* reals, global float* imaginaries,
                         global const Segment* segments, global const Input* inputs,
                         global const float2* fine_turns, global const float2* shifts,
                         Limits limits, Sizes sizes) {
  const float barred = -1e30f, gap = 128;
  const size_t column = get_global_id(0), particle = get_global_id(1);
  const Segment segment = segments[particle];
  const uint angle = column % sizes.column_angles, mirrored = angle + sizes.column_angles;
  const float of_own = coarse_angle_prior(fine_turns, angle, segment, limits);
  const float of_mirrored = mirrored < sizes.angles
                                ? coarse_angle_prior(fine_turns, mirrored, segment, limits)
                                : -INFINITY;
  for (uint shift = 0; shift < sizes.shifts; ++shift) {
    float of_shift = -INFINITY;
    for (uint fine = 0; fine < 4; ++fine)
      of_shift =
          fmax(of_shift, rise_prior(shifts[shift], fine, inputs + particle, segment, sizes, 1));
    const size_t at = (particle * sizes.shifts + shift) * sizes.columns + column;
    float2 scores =
        reals[at] + of_shift + (float2)(of_own + imaginaries[at], of_mirrored - imaginaries[at]);
    scores = fmax(scores, fmax(fmax(scores.x, scores.y) - gap, barred));
    reals[at] = (scores.x + scores.y) / 2;
    imaginaries[at] = (scores.x - scores.y) / 2;
  }
}

// The range is a sub-group for each particle, whose `weights` are still logarithms.
kernel void weigh_fine(global float* weights, global const uint* samples,
                       global const Outcome* outcomes, global const Segment* segments,
                       global const Input* inputs, global const float2* fine_turns,
                       global const float2* shifts, Limits limits, Sizes sizes) {
  const size_t particle = get_group_id(0), first = particle * sizes.most_samples;
  const Segment segment = segments[particle];
  for (uint at = LANE; at < outcomes[particle].samples * FINE; at += LANES) {
    const uint sample = samples[first + at / FINE], fine = at % FINE;
    const float2 turn = fine_turns[2 * (row_of(sample) % sizes.angles) + fine / 4];
    weights[first * FINE + at] +=
        angle_prior(turn, segment, limits, SLACK) +
        rise_prior(shifts[shift_of(sample)], fine, inputs + particle, segment, sizes, SLACK);
  }
}
