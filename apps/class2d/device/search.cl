// Pass two. It scores the eight fine samples of each coarse one, and turns the scores into weights.

// The range is some sub-groups, which take a particle's samples in turn, by the particles. `boosts`
// is null unless the samples were drawn.
kernel void score_fine(global const Run* planes, global const Run* spectra, global const Run* waves,
                       global const float* filters, global const uint* samples, global const float* boosts,
 global const Outcome* outcomes, global const float* class_scores, global const Input* inputs, global const Prior* priors,
 global const float2* shifts, Sizes sizes, global float* weights, Block block) {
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
    global float* out = weights + (particle * sizes.most_samples + at) * FINE;
#pragma unroll
    for (uint pair = 0; pair < 4; ++pair) {
      const float even = common + SUM(sums[pair / 2][pair % 2 * 2] - sums[pair / 2][4] / 2.0f),
                  odd = SUM(sums[pair / 2][pair % 2 * 2 + 1]);
      if (LANE != 0) continue;
      out[2 * pair] = 2 * pair < sizes.fine_samples ? even + odd : -INFINITY;
      out[2 * pair + 1] = 2 * pair + 1 < sizes.fine_samples ? even - odd : -INFINITY;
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
kernel void keep_fine(global float* weights, global uint* samples, global const float* boosts, Sizes sizes,
                      global Outcome* outcomes, global uint* kept_counts, global uint* spans) {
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
