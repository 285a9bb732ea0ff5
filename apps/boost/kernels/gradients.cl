// From margins to the whole numbers that histograms sum. Arrays have a run of rows for each output.

void note_largest(global uint* largest, float g, float h) {
  g = stoker_sub_group_reduce_max(g);
  h = stoker_sub_group_reduce_max(h);
  if (LANE != 0) return;
  atomic_max(largest, as_uint(g));
  atomic_max(largest + 1, as_uint(h));
}

// Leaves each row's greatest margin and the reciprocal of its softmax's sum.
kernel void normalise(global const float* margins, uint outputs, global float2* norms) {
  const size_t row = get_global_id(0), rows = get_global_size(0);
  float top = margins[row], sum = 0;
  for (uint output = 1; output < outputs; ++output)
    top = greater(top, margins[output * rows + row]);
  for (uint output = 0; output < outputs; ++output)
    sum += exponential(margins[output * rows + row] - top);
  norms[row] = (float2)(top, reciprocal(sum));
}

// Puts a user's gradients or hessians, which have a row's outputs together, into their half of the
// pairs. `first_bad` gets the first place of a number that is not finite. The range is the rows.
kernel void take_given(global const float* given, uint outputs, uint is_hessian,
                       global float* pairs, global ulong* first_bad) {
  const size_t row = get_global_id(0), rows = get_global_size(0);
  for (uint output = 0; output < outputs; ++output) {
    const float number = pairs[(output * rows + row) * 2 + is_hessian] =
        given[row * outputs + output];
    if (!(magnitude(number) <= FLT_MAX))
      stoker_atomic_min(first_bad, (ulong)(row * outputs + output));
  }
}

// Squares the mean of an exact sum, as `score` leaves it. The range is the outputs.
kernel void settle_scales(global const long* all_limbs, float per_weight, global float* scales) {
  global const long* limbs = all_limbs + get_global_id(0) * SCORE_LIMBS;
  float sum = 0;
  // The limbs depend on the device, and on which terms were weighted. The sum's digits do not.
  long carry = 0;
  for (uint at = 0; at < SCORE_LIMBS / 2; ++at) {
    carry += limbs[2 * at] + (at < 2 ? 0 : limbs[2 * at - 3]);
    // The first two digits are too small for a float, and for a scale.
    if (at >= 2) sum += (float)(carry & 0xFFFF) * as_float((16 * at - 23) << 23);
    carry >>= 16;
  }
  scales[get_global_id(0)] = greater(sum * per_weight * (sum * per_weight), 1e-20f);
}

// Whole weights multiply the rounded gradient, later, so that they equal repeated rows.
kernel void differentiate(global const float* margins, global const float* labels, uint label_step,
                          global const float* weights, uint has_whole_weights, float positive_scale,
                          global const float2* prepared, global const float* scales,
                          global const float* settings, uint rows, uint output, uint outputs,
                          global float2* gradients, global uint* largest) {
  float most_g = 0, most_h = 0;
  FOR_MY_SHARE(row, (size_t)rows) {
    Row it = row_at(row, rows, output, outputs, margins, labels, label_step, settings);
    it.prepared = prepared;
    it.scale = scales[output];
    const float2 pair = gradient(it) * (it.label == 1 ? positive_scale : 1.0f);
    float g = pair.x, h = pair.y;
    if (weights) {
      const float weight = has_whole_weights ? lesser(weights[row], 1) : weights[row];
      g *= weight;
      h *= weight;
    }
    gradients[row] = (float2)(g, h);
    most_g = greater(most_g, magnitude(g));
    most_h = greater(most_h, magnitude(h));
  }
  note_largest(largest, most_g, most_h);
}

// `parts` holds the first row of each part, here and in the whole data.
ulong row_in_whole(global const ulong2* parts, uint count, ulong row) {
  uint part = 0;
  for (uint step = 1u << (31 - clz(count)); step != 0; step /= 2) {
    if (part + step < count && parts[part + step].x <= row) part += step;
  }
  return parts[part].y + (row - parts[part].x);
}

int nearest_whole(float x) { return (int)(x + (x < 0 ? -0.5f : 0.5f)); }

// In place. A row that the sample leaves out counts for nothing.
kernel void quantise(global int2* gradients, uint rows, global const uint* largest,
                     global const float* whole_weights, global const ulong2* parts, uint part_count,
                     ulong sampled_below, ulong key) {
  const float g_scale = per_unit(largest[0]), h_scale = per_unit(largest[1]);
  FOR_MY_SHARE(row, (size_t)rows) {
    const float g = as_float(gradients[row].x), h = as_float(gradients[row].y);
    int times = whole_weights ? (int)whole_weights[row] : 1;
    if (sampled_below != ULONG_MAX &&
        scramble(key + row_in_whole(parts, part_count, row)) >= sampled_below) {
      times = 0;
    }
    gradients[row] = (int2)(nearest_whole(g * g_scale) * times,
                            max(nearest_whole(h * h_scale), (int)(h > 0)) * times);
  }
}
