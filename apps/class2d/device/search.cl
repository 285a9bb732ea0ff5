// The two passes. A sample's log-weight is its prior, plus Re(w h X conj A), less w h h |A|^2 / 2.
// `waves` has a cosine and a sine plane for each coarse shift, then for (+,+) and for (+,-).

// The left operands of pass one. The range is runs of coarse pixels, by the shifts, by the
// particles.
kernel void shift_spectra(global const Run* planes, global const Run* waves, Sizes sizes,
                          global Run* shifted, global Run* weights) {
  const size_t at = get_global_id(0), shift = get_global_id(1), particle = get_global_id(2);
  const size_t plane = sizes.pixels / RUN, coarse = sizes.coarse_pixels / RUN;
  planes += particle * PLANES * plane + at;
  const Run re = planes[MATCH_RE * plane], im = planes[MATCH_IM * plane];
  const Run cosine = waves[2 * shift * plane + at], sine = waves[(2 * shift + 1) * plane + at];
  shifted += (particle * sizes.shifts + shift) * 2 * coarse + at;
  shifted[0] = re * cosine + im * sine;
  shifted[coarse] = im * cosine - re * sine;
  if (shift == 0) weights[particle * coarse + at] = planes[MATCH_WEIGHT * plane];
}

// Puts a block's columns of a product among all the others. The range is the block's rows by the
// product's lines.
kernel void place_block(global const float* from, Block block, uint rows, global float* to) {
  const size_t row = get_global_id(0), line = get_global_id(1);
  to[line * rows + block.first_row + row] = from[line * block.rows + row];
}

float log_prior(Prior prior, Input input, float2 shift, Sizes sizes) {
  const float x = input.shift_x + shift.x - prior.x, y = input.shift_y + shift.y - prior.y;
  return prior.barred_side == input.side ? -INFINITY
                                         : prior.log_share - (x * x + y * y) * sizes.offset_weight;
}

// A particle's `scores` are by shift and row. Its samples come out by row and shift.
kernel void keep_coarse(global float* scores, global const float* norms, global const Input* inputs,
                        global const Prior* priors, global const float2* shifts, Sizes sizes,
                        global uint* samples, global Outcome* outcomes) {
  local uint bins[512];
  const size_t particle = get_group_id(0), rows = sizes.rows;
  const Input input = inputs[particle];
  scores += particle * sizes.shifts * rows;
  samples += particle * sizes.most_samples;
  float best = -INFINITY, second = -INFINITY;
  uint winner = 0, runner_up = 0;
  for (uint row = LANE; row < rows; row += LANES) {
    const uint owner = row / sizes.angles;
    const Prior prior = priors[owner];
    const float norm = norms[particle * rows + row] / 2;
    float top = -INFINITY;
    for (uint shift = 0; shift < sizes.shifts; ++shift) {
      const float score =
          scores[shift * rows + row] - norm + log_prior(prior, input, shifts[shift], sizes);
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
  const Outcome outcome = {kept, runner_up, top - second, 0, 0, 0, 0, 0, 0, 0, 0};
  if (LANE == 0) outcomes[particle] = outcome;
}

// The range is some sub-groups, which take a particle's samples in turn, by the particles.
kernel void score_fine(global const Run* planes, global const Run* spectra, global const Run* waves,
                       global const uint* samples, global const Outcome* outcomes,
                       global const Input* inputs, global const Prior* priors,
                       global const float2* shifts, Sizes sizes, global float* weights,
                       Block block) {
  const size_t particle = get_group_id(1), plane = sizes.pixels / RUN;
  planes += particle * PLANES * plane;
  global const Run* quarters = waves + 2 * sizes.shifts * plane;
  for (uint at = get_group_id(0); at < outcomes[particle].samples; at += get_num_groups(0)) {
    const uint sample = samples[particle * sizes.most_samples + at];
    if (!is_in(block, row_of(sample))) continue;
    global const Run* wave = waves + 2 * shift_of(sample) * plane;
    global const Run* spectrum = spectra + 4 * row_in(block, row_of(sample)) * plane;
    Run sums[2][5];
#pragma unroll
    for (uint sum = 0; sum < 10; ++sum) sums[sum / 5][sum % 5] = 0.0f;
    for (size_t run = LANE; run < plane; run += LANES) {
      const Run own_re = planes[MATCH_RE * plane + run], own_im = planes[MATCH_IM * plane + run];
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
        sums[angle][4] += (a * a + b * b) * planes[MATCH_WEIGHT * plane + run];
      }
    }
    const float prior = log_prior(priors[row_of(sample) / sizes.angles], inputs[particle],
                                  shifts[shift_of(sample)], sizes);
    global float* out = weights + (particle * sizes.most_samples + at) * FINE;
#pragma unroll
    for (uint pair = 0; pair < 4; ++pair) {
      const float even = prior + SUM(sums[pair / 2][pair % 2 * 2] - sums[pair / 2][4] / 2.0f),
                  odd = SUM(sums[pair / 2][pair % 2 * 2 + 1]);
      if (LANE != 0) continue;
      out[2 * pair] = 2 * pair < sizes.fine_samples ? even + odd : -INFINITY;
      out[2 * pair + 1] = 2 * pair + 1 < sizes.fine_samples ? even - odd : -INFINITY;
    }
  }
}

// Turns log-weights into weights, and drops the samples that are left with none. `spans` is by row
// and particle, and gets the place of the row's first sample, then their number.
kernel void keep_fine(global float* weights, global uint* samples, Sizes sizes,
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
  outcome->best_weight = 1 / total;
  outcome->kept_weight = kept_weight / total;
  outcome->log_sum = top + log(total);
}
