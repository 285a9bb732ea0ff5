// Pass two. It scores the eight fine samples of each coarse one, and turns the scores into weights.

// The log-likelihood of a pose, over all the contrasts that the particle may have. `score` is that
// at its class's own contrast, and `norm` the whitened power of the class.
float over_contrasts(float score, float norm, float variance) {
  const float slope = score - norm / 2;
  return score + (variance * slope * slope / (1 + variance * norm) - log(1 + variance * norm)) / 2;
}

// The range is some sub-groups, which take a particle's samples in turn, by the particles. `boosts`
// is null unless the samples were drawn.
kernel void score_fine(global const Run* planes, global const Run* spectra, global const Run* waves,
                       global const float* filters, global const uint* samples,
                       global const float* boosts, global const Outcome* outcomes,
                       global const float* class_scores, global const Input* inputs,
                       global const Prior* priors, global const float2* shifts, Sizes sizes,
                       global float* weights, Block block) {
  const size_t particle = get_group_id(1), plane = sizes.pixels / RUN;
  planes += particle * PLANES * plane;
  global const Run* quarters = waves + 2 * sizes.shifts * plane;
  for (uint at = get_group_id(0); at < outcomes[particle].samples; at += get_num_groups(0)) {
    const uint sample = samples[particle * sizes.most_samples + at];
    if (!is_in(block, row_of(sample))) continue;
    global const Run* wave = waves + 2 * shift_of(sample) * plane;
    global const Run* spectrum = spectra + 4 * row_in(block, row_of(sample)) * plane;
    const uint owner = row_of(sample) / sizes.angles;
    const Prior prior = priors[owner];
    Run sums[2][5];
#pragma unroll
    for (uint sum = 0; sum < 10; ++sum) sums[sum / 5][sum % 5] = 0.0f;
    for (size_t run = LANE; run < prior.pixels / RUN; run += LANES) {
      const Run filter = ((global const Run*)filters)[owner * plane + run];
      const Run own_re = planes[MATCH_RE * plane + run] * filter,
                own_im = planes[MATCH_IM * plane + run] * filter,
                weight = planes[MATCH_WEIGHT * plane + run] * filter;
      const Run re = own_re * wave[run] + own_im * wave[plane + run],
                im = own_im * wave[run] - own_re * wave[plane + run];
#pragma unroll
      for (uint angle = 0; angle < 2; ++angle) {
        const Run a = spectrum[2 * angle * plane + run],
                  b = spectrum[(2 * angle + 1) * plane + run];
        const Run along = re * a + im * b, across = im * a - re * b;
#pragma unroll
        for (uint part = 0; part < 4; ++part)
          sums[angle][part] += (part % 2 == 0 ? along : across) * quarters[part * plane + run];
        sums[angle][4] += (a * a + b * b) * weight;
      }
    }
    const float2 shift = shifts[shift_of(sample)] - (float2)(prior.x, prior.y);
    const float common = class_scores[particle * sizes.classes + owner] +
                         offset_prior(inputs[particle], shift, sizes) +
                         (boosts ? boosts[particle * sizes.most_samples + at] : 0.0f);
    const float norms[2] = {SUM(sums[0][4]), SUM(sums[1][4])};
    global float* out = weights + (particle * sizes.most_samples + at) * FINE;
#pragma unroll
    for (uint pair = 0; pair < 4; ++pair) {
      const float norm = norms[pair / 2];
      const float even = SUM(sums[pair / 2][pair % 2 * 2]) - norm / 2,
                  odd = SUM(sums[pair / 2][pair % 2 * 2 + 1]);
      if (LANE != 0) continue;
#pragma unroll
      for (uint fine = 2 * pair; fine < 2 * pair + 2; ++fine) {
        const float score =
            over_contrasts(fine % 2 == 0 ? even + odd : even - odd, norm, sizes.contrast_variance);
        out[fine] = fine < sizes.fine_samples ? common + score : -INFINITY;
      }
    }
  }
}

// The place among the log-weights of the likeliest pose in the likeliest class. A class with no
// features spreads its weight over all poses, so the likeliest pose of all may lie in another.
// `room` holds a number for each draw.
uint best_in_likeliest_class(global const float* weights, global const uint* samples,
                             global const float* boosts, uint count, float top, uint angles,
                             local uint* room) {
  for (uint at = LANE; at < count; at += LANES) {
    const float8 own = exp(max(vload8(at, weights) - top, -80.0f));
    room[at] = as_uint(dot(own.lo + own.hi, (float4)(1.0f)));
  }
  stoker_sub_group_barrier();
  float most = 0, sum = 0;
  uint first = 0, end = 0;
  for (uint at = 0, start = 0, next_row = 0; at < count; ++at) {
    if (row_of(samples[at]) >= next_row) {
      next_row = (row_of(samples[at]) / angles + 1) * angles;
      start = at;
      sum = 0;
    }
    sum += as_float(room[at]);
    if (sum < most) continue;
    most = sum;
    first = start;
    end = at + 1;
  }
  float likeliest = -INFINITY;
  uint best = 0;
  for (uint at = first * FINE + LANE; at < end * FINE; at += LANES) {
    const float own = weights[at] - boosts[at / FINE];
    best = own > likeliest ? at : best;
    likeliest = greater(own, likeliest);
  }
  best_of_lanes(likeliest, &best);
  return best;
}

// Turns log-weights into weights, and drops the samples that are left with none. `spans` is by row
// and particle, and gets the place of the row's first sample, then their number.
kernel void keep_fine(global float* weights, global uint* samples, global const float* boosts,
                      Sizes sizes, global Outcome* outcomes, global uint* kept_counts,
                      global uint* spans) {
  local uint bins[512];
  const size_t particle = get_group_id(0);
  const uint count = outcomes[particle].samples;
  weights += particle * sizes.most_samples * FINE;
  samples += particle * sizes.most_samples;
  float top = -INFINITY, total = 0, kept_weight = 0;
  uint best = 0, kept = 0, ties = 0;
  for (uint at = LANE; at < count * FINE; at += LANES) {
    best = weights[at] > top ? at : best;
    top = greater(weights[at], top);
  }
  top = best_of_lanes(top, &best);
  float best_weight = 1;
  if (boosts && count != 0) {
    boosts += particle * sizes.most_samples;
    best = best_in_likeliest_class(weights, samples, boosts, count, top, sizes.angles, bins);
    best_weight = exp(weights[best] - boosts[best / FINE] - top);
  }
  const uint best_sample = samples[best / FINE];
  const Cut cut = find_cut(weights, count * FINE, top, UINT_MAX, bins);
  for (uint first = 0; first < count; first += LANES) {
    const uint at = min(first + LANE, count - 1), sample = samples[at];
    float logs[FINE], own[FINE];
    vstore8(first + LANE < count ? vload8(at, weights) : (float8)(-INFINITY), 0, logs);
    vstore8(exp(max(vload8(0, logs) - top, -80.0f)), 0, own);
    uint at_cut = 0;
#pragma unroll
    for (uint fine = 0; fine < FINE; ++fine) at_cut += key_of(top, logs[fine]) == cut.key;
    uint tie = claim(&ties, at_cut);
    float sum = 0;
#pragma unroll
    for (uint fine = 0; fine < FINE; ++fine) {
      const uint key = key_of(top, logs[fine]);
      total += own[fine];
      own[fine] = (key < cut.key) | ((key == cut.key) & (tie < cut.ties)) ? own[fine] : 0;
      tie += key == cut.key;
      sum += own[fine];
    }
    kept_weight += sum;
    stoker_sub_group_barrier();
    const uint place = claim(&kept, sum > 0);
    if (sum == 0) continue;
    samples[place] = sample;
    vstore8(vload8(0, own), place, weights);
  }
  total = stoker_sub_group_reduce_add(total);
  kept_weight = stoker_sub_group_reduce_add(kept_weight);
  stoker_sub_group_barrier();
  for (uint at = LANE; at < kept; at += LANES) {
    vstore8(vload8(at, weights) / total, at, weights);
    const uint row = row_of(samples[at]);
    if (at != 0 && row_of(samples[at - 1]) == row) continue;
    uint end = at + 1;
    while (end < kept && row_of(samples[end]) == row) ++end;
    spans[row * get_num_groups(0) + particle] = at << SHIFT_BITS | (end - at);
  }
  if (LANE != 0) return;
  kept_counts[particle] = kept;
  global Outcome* outcome = outcomes + particle;
  outcome->best_sample = best_sample;
  outcome->best_fine = best % FINE;
  outcome->best_weight = best_weight / total;
  outcome->kept_weight = kept_weight / total;
  outcome->log_sum = top + log(total);
}

float2 fine_shift(float2 coarse, uint fine, float quarter) {
  const float x = fine % 2 == 0 ? quarter : -quarter;
  return coarse + (float2)(x, fine % 4 < 2 ? x : -x);
}

// The weighted mean of the poses within a coarse step of the best one. It lies between the points
// of the grid, and follows the noise less than the best pose does. A sub-group takes each particle.
kernel void average_poses(global const float* weights, global const uint* samples,
                          global const uint* kept_counts, global const float2* shifts,
                          float offset_step, Sizes sizes, global Outcome* outcomes) {
  const size_t particle = get_group_id(0), first = particle * sizes.most_samples;
  global Outcome* outcome = outcomes + particle;
  const uint best = outcome->best_sample, best_fine = outcome->best_fine;
  const uint first_row = row_of(best) / sizes.angles * sizes.angles;
  const float2 best_shift = fine_shift(shifts[shift_of(best)], best_fine, sizes.quarter_step);
  float4 sums = (float4)(0, 0, 0, 0);
  for (uint at = LANE; at < kept_counts[particle]; at += LANES) {
    const uint sample = samples[first + at];
    if (row_of(sample) - first_row >= sizes.angles) continue;
    const float turns = ((float)row_of(sample) - (float)row_of(best)) / sizes.angles;
    const float steps = round((turns - round(turns)) * sizes.angles);
    for (uint fine = 0; fine < sizes.fine_samples; ++fine) {
      const float turn = steps + 0.5f * ((float)(fine / 4) - (float)(best_fine / 4));
      const float2 shift =
          fine_shift(shifts[shift_of(sample)], fine, sizes.quarter_step) - best_shift;
      if (fabs(turn) > 1 || dot(shift, shift) > 1.1f * offset_step * offset_step) continue;
      sums += weights[(first + at) * FINE + fine] * (float4)(turn, shift.x, shift.y, 1);
    }
  }
  const float total = greater(stoker_sub_group_reduce_add(sums.w), 1e-30f);
  const float turn = stoker_sub_group_reduce_add(sums.x), x = stoker_sub_group_reduce_add(sums.y),
              y = stoker_sub_group_reduce_add(sums.z);
  if (LANE != 0) return;
  outcome->turn = turn / total;
  outcome->x = x / total;
  outcome->y = y / total;
}
