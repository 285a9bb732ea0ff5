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

// Whole weights multiply the rounded gradient, later, so that they equal repeated rows.
kernel void differentiate(global const float* margins, global const float* labels,
                          global const float* weights, uint has_whole_weights,
                          global const float2* norms, uint rows, uint loss, uint output,
                          float max_delta_step, global float2* gradients, global uint* largest) {
  float most_g = 0, most_h = 0;
  FOR_MY_SHARE(row, (size_t)rows) {
    const float margin = margins[row], label = labels[row];
    float g = margin - label, h = 1;
    if (loss == LOGISTIC) {
      const float chance = sigmoid(margin);
      g = chance - label;
      h = greater(chance * (1 - chance), 1e-16f);
    } else if (loss == SOFTMAX) {
      const float chance = exponential(margin - norms[row].x) * norms[row].y;
      g = label == (float)output ? chance - 1 : chance;
      h = greater(2 * chance * (1 - chance), 1e-16f);
    } else if (loss == POISSON) {
      g = exponential(margin) - label;
      h = exponential(margin + max_delta_step);
    } else if (loss == ABSOLUTE_ERROR) {
      g = (float)((g > 0) - (g < 0));
    }
    if (weights) {
      const float weight = has_whole_weights ? lesser(weights[row], 1) : weights[row];
      g *= weight;
      h *= weight;
    }
    gradients[row] = (float2)(g, h);
    most_g = greater(most_g, greater(g, -g));
    most_h = greater(most_h, h);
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
