// The weighted sums of the maximisation, over the few samples that are kept.

// For each of a row's two fine angles, the sum of the samples' weights times their shifts' waves.
typedef struct {
  Run re[2], im[2];
  float weight[2];
} Blend;

__attribute__((always_inline)) Blend blend_of(global const uint* samples,
                                              global const float4* weights, uint count,
                                              global const Run* waves, size_t plane, uint shifts) {
  Blend blend = {{0.0f, 0.0f}, {0.0f, 0.0f}, {0, 0}};
  global const Run* quarters = waves + 2 * shifts * plane;
  for (uint at = 0; at < count; ++at) {
    const Run cosine = waves[2 * shift_of(samples[at]) * plane],
              sine = waves[(2 * shift_of(samples[at]) + 1) * plane];
#pragma unroll
    for (uint angle = 0; angle < 2; ++angle) {
      const float4 four = weights[2 * at + angle];
      const Run even = (four.x + four.y) * quarters[0] + (four.z + four.w) * quarters[2 * plane];
      const Run odd = (four.x - four.y) * quarters[plane] + (four.z - four.w) * quarters[3 * plane];
      blend.re[angle] += cosine * even - sine * odd;
      blend.im[angle] -= cosine * odd + sine * even;
      blend.weight[angle] += (four.x + four.y) + (four.z + four.w);
    }
  }
  return blend;
}

// The weight, and its moments of the offset: x, y, and the square of the distance from the prior's.
float4 moments_of(global const uint* samples, global const float4* weights, uint count, Input input,
                  Prior prior, global const float2* shifts, float quarter) {
  float4 moments = (float4)(0, 0, 0, 0);
  for (uint at = 0; at < count; ++at) {
    const float4 four = weights[2 * at] + weights[2 * at + 1];
    const float4 x =
        input.shift_x + shifts[shift_of(samples[at])].x + quarter * (float4)(1, -1, 1, -1);
    const float4 y =
        input.shift_y + shifts[shift_of(samples[at])].y + quarter * (float4)(1, -1, -1, 1);
    const float4 square = (x - prior.x) * (x - prior.x) + (y - prior.y) * (y - prior.y);
    moments += (float4)(dot(four, (float4)(1.0f)), dot(four, x), dot(four, y), dot(four, square));
  }
  return moments;
}

// The range is sub-groups, which share a row's pixels, by the rows. Particles are added one by one
// in their order, so the sums do not depend on the batches.
kernel void accumulate(global const Run* planes, global const Run* waves, global const uint* spans,
                       global const uint* samples, global const float4* weights, uint count,
                       global const Input* inputs, global const Prior* priors,
                       global const float2* shifts, Sizes sizes, global Run* sums,
                       global float4* moments) {
  const size_t row = get_group_id(1), plane = sizes.pixels / RUN;
  // The sums are by class, half set and angle.
  const size_t half_set = 6 * sizes.angles * plane;
  sums += 6 * row * plane + row / sizes.angles * (sizes.half_sets - 1) * half_set;
  for (uint first = 0; first < count; first += LANES) {
    const uint own = first + LANE < count ? spans[row * count + first + LANE] : 0;
    for (LaneMask lanes = (LaneMask)stoker_sub_group_ballot(own != 0); lanes != 0;
         lanes &= lanes - 1) {
      const uint lane = LANES == 1 ? 0 : popcount(~lanes & (lanes - 1)),
                 span = stoker_sub_group_shuffle(own, lane);
      const size_t particle = first + lane, start = particle * sizes.most_samples + row_of(span);
      global const Run* data = planes + particle * PLANES * plane;
      global Run* own_sums = sums + inputs[particle].half_set * half_set;
      for (size_t run = get_global_id(0); run < plane; run += get_global_size(0)) {
        const Blend blend = blend_of(samples + start, weights + 2 * start, shift_of(span),
                                     waves + run, plane, sizes.shifts);
        const Run re = data[DATA_RE * plane + run], im = data[DATA_IM * plane + run],
                  weight = data[DATA_WEIGHT * plane + run];
#pragma unroll
        for (uint angle = 0; angle < 2; ++angle) {
          global Run* sum = own_sums + 3 * angle * plane + run;
          sum[0] += re * blend.re[angle] - im * blend.im[angle];
          sum[plane] += re * blend.im[angle] + im * blend.re[angle];
          sum[2 * plane] += weight * blend.weight[angle];
        }
      }
      if (get_global_id(0) != 0) continue;
      moments[row] +=
          moments_of(samples + start, weights + 2 * start, shift_of(span), inputs[particle],
                     priors[row / sizes.angles], shifts, sizes.quarter_step);
    }
  }
}

// The range is runs of pixels by the particles. Samples are in the order of their rows, so blocks
// that are taken in order give the same sums as one. Until the last, those wait in two planes that
// the search needs no more.
kernel void compare(global Run* planes, global const Run* spectra, global const Run* waves,
                    global const uint* samples, global const float4* weights,
                    global const uint* kept_counts, Sizes sizes, Block block) {
  const size_t run = get_global_id(0), particle = get_global_id(1), plane = sizes.pixels / RUN;
  planes += particle * PLANES * plane + run;
  const Run re = planes[FIT_RE * plane], im = planes[FIT_IM * plane];
  Run cross = 0.0f, model = 0.0f;
  if (IN_BLOCKS && block.first_row != 0) {
    cross = planes[MATCH_RE * plane];
    model = planes[MATCH_WEIGHT * plane];
  }
  for (size_t at = particle * sizes.most_samples, end = at + kept_counts[particle], count; at < end;
       at += count) {
    const size_t row = row_of(samples[at]);
    for (count = 1; at + count < end && row_of(samples[at + count]) == row;) ++count;
    if (!is_in(block, row)) continue;
    const size_t own = row_in(block, row);
    const Blend blend =
        blend_of(samples + at, weights + 2 * at, count, waves + run, plane, sizes.shifts);
#pragma unroll
    for (uint angle = 0; angle < 2; ++angle) {
      const Run a = spectra[(4 * own + 2 * angle) * plane + run],
                b = spectra[(4 * own + 2 * angle + 1) * plane + run];
      cross += (re * blend.re[angle] - im * blend.im[angle]) * a +
               (re * blend.im[angle] + im * blend.re[angle]) * b;
      model += (a * a + b * b) * blend.weight[angle];
    }
  }
  if (IN_BLOCKS && block.first_row + block.rows != sizes.rows) {
    planes[MATCH_RE * plane] = cross;
    planes[MATCH_WEIGHT * plane] = model;
    return;
  }
  planes[FIT_RE * plane] = cross;
  planes[FIT_WEIGHT * plane] *= model;
}

// A particle's power in each shell. The range is the shells by the particles.
kernel void sum_powers(global const float* powers, global const uint* shell_starts, Sizes sizes,
                       global float* shell_powers) {
  const size_t shell = get_global_id(0), particle = get_global_id(1);
  powers += particle * sizes.all_pixels;
  float power = 0;
  for (uint at = shell_starts[shell]; at < shell_starts[shell + 1]; ++at) power += powers[at];
  shell_powers[particle * sizes.shells + shell] = power;
}

// Turns a particle's power in each shell into its weighted residual there. `strong` is by class and
// shell. A lane takes a shell at a time.
kernel void sum_shells(global const float* planes, global const uint* shell_starts,
                       global const Input* inputs, global const float* precisions,
                       global const uchar* strong, Sizes sizes, global Outcome* outcomes,
                       global float* shell_powers) {
  const size_t particle = get_group_id(0);
  global Outcome* outcome = outcomes + particle;
  planes += particle * PLANES * sizes.pixels;
  shell_powers += particle * sizes.shells;
  strong += row_of(outcome->best_sample) / sizes.angles * sizes.shells;
  float2 in_strong = (float2)(0, 0);
  float3 weighted = (float3)(0, 0, 0);
  for (uint shell = LANE; shell <= sizes.radius; shell += LANES) {
    const float power = shell_powers[shell];
    float cross = 0, model = 0;
    for (uint at = shell_starts[shell]; at < shell_starts[shell + 1]; ++at) {
      cross += planes[FIT_RE * sizes.pixels + at];
      model += planes[FIT_WEIGHT * sizes.pixels + at];
    }
    if (strong[shell]) in_strong += (float2)(cross, model);
    if (shell != 0 && shell <= sizes.match_radius) {
      weighted +=
          (float3)(cross, model, power) * precision_of(precisions, inputs + particle, shell, sizes);
    }
    const float residual = power * outcome->kept_weight - 2 * cross + model;
    shell_powers[shell] = greater(residual, 0.0f);
  }
  in_strong =
      (float2)(stoker_sub_group_reduce_add(in_strong.x), stoker_sub_group_reduce_add(in_strong.y));
  weighted =
      (float3)(stoker_sub_group_reduce_add(weighted.x), stoker_sub_group_reduce_add(weighted.y),
               stoker_sub_group_reduce_add(weighted.z));
  if (LANE != 0) return;
  outcome->cross = in_strong.x;
  outcome->model = in_strong.y;
  outcome->weighted_cross = weighted.x;
  outcome->weighted_model = weighted.y;
  outcome->weighted_power = weighted.z;
}
