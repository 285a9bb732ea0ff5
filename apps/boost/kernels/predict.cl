// A finished model on raw values.

// A tree is its root and its depth. Each output's trees are together, and are added in their order,
// as training added them. The sums start from the intercepts, with a `start_step` of 0, or from
// each row's base margins. The range is runs of rows by the outputs.
kernel void sum_trees(global const float* raw, uint width, uint rows, global const Test* tests,
                      global const uint* sets, global const uint2* trees,
                      global const uint* first_trees, global const float* starts, uint start_step,
                      uint row_step, uint output_step, global float* margins) {
  const size_t first = get_global_id(0) * WALKED_TOGETHER;
  const uint output = get_global_id(1), last = min((size_t)WALKED_TOGETHER, rows - first) - 1;
  raw += first * width;
  float sums[WALKED_TOGETHER];
  for (uint at = 0; at < WALKED_TOGETHER; ++at)
    sums[at] = starts[(first + min(at, last)) * start_step + output];
  for (uint tree = first_trees[output]; tree < first_trees[output + 1]; ++tree) {
    uint places[WALKED_TOGETHER];
    for (uint at = 0; at < WALKED_TOGETHER; ++at) places[at] = trees[tree].x;
    for (uint depth = trees[tree].y; depth > 0; --depth) {
      for (uint at = 0; at < WALKED_TOGETHER; ++at) {
        const uint4 test = test_at(tests, places[at]);
        const uint child = child_of(test, sets, raw[(size_t)min(at, last) * width + test.y]);
        places[at] = test.x == 0 ? places[at] : child;
      }
    }
    for (uint at = 0; at < WALKED_TOGETHER; ++at) sums[at] += as_float(tests[places[at]].value);
  }
  for (uint at = 0; at < WALKED_TOGETHER && at <= last; ++at)
    margins[(first + at) * row_step + (size_t)output * output_step] = sums[at];
}

// The same for narrow rows on a GPU. A group first lays its rows in local memory, each in a bank of
// its own, and an item walks four trees at once.
kernel void sum_trees_staged(global const float* raw, uint width, uint rows,
                             global const Test* tests, global const uint* sets,
                             global const uint2* trees, global const uint* first_trees,
                             global const float* starts, uint start_step, uint row_step,
                             uint output_step, global float* margins, local float* staged) {
  const size_t row = get_global_id(0);
  const uint output = get_global_id(1), items = get_local_size(0);
  if (row >= rows) return;
  staged += get_local_id(0);
  for (uint column = 0; column < width; ++column)
    staged[column * items] = raw[row * width + column];
  float sum = starts[row * start_step + output];
  for (uint tree = first_trees[output], end = first_trees[output + 1]; tree < end; tree += 4) {
    uint4 at[4];
#pragma unroll
    for (uint k = 0; k < 4; ++k) at[k] = test_at(tests, trees[min(tree + k, end - 1)].x);
    while ((at[0].x | at[1].x | at[2].x | at[3].x) != 0) {
#pragma unroll
      for (uint k = 0; k < 4; ++k) {
        if (at[k].x != 0) at[k] = test_at(tests, child_of(at[k], sets, staged[at[k].y * items]));
      }
    }
#pragma unroll
    for (uint k = 0; k < 4; ++k) sum = tree + k < end ? sum + as_float(at[k].z) : sum;
  }
  margins[row * row_step + (size_t)output * output_step] = sum;
}

// The same for wide rows on a GPU. Several items share out a row's trees, so that the rows in
// flight are few enough to stay in the cache. The first of them adds the leaves, in order.
kernel void sum_trees_shared(global const float* raw, uint width, uint rows,
                             global const Test* tests, global const uint* sets,
                             global const uint2* trees, global const uint* first_trees,
                             global const float* starts, uint start_step, uint row_step,
                             uint output_step, global float* margins, local float* leaves) {
  const size_t row = get_global_id(0);
  const uint group_rows = get_local_size(0), step = 4 * get_local_size(1);
  const uint own = 4 * get_local_id(1), output = get_group_id(1), end = first_trees[output + 1];
  raw += min(row, (size_t)rows - 1) * width;
  leaves += get_local_id(0);
  float sum = starts[min(row, (size_t)rows - 1) * start_step + output];
  for (uint first = first_trees[output]; first < end; first += step) {
    if (first + own < end) {
      uint4 at[4];
#pragma unroll
      for (uint k = 0; k < 4; ++k) at[k] = test_at(tests, trees[min(first + own + k, end - 1)].x);
      while ((at[0].x | at[1].x | at[2].x | at[3].x) != 0) {
        float values[4];
#pragma unroll
        for (uint k = 0; k < 4; ++k) values[k] = raw[at[k].y];
#pragma unroll
        for (uint k = 0; k < 4; ++k) {
          if (at[k].x != 0) at[k] = test_at(tests, child_of(at[k], sets, values[k]));
        }
      }
#pragma unroll
      for (uint k = 0; k < 4; ++k) leaves[(own + k) * group_rows] = as_float(at[k].z);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; own == 0 && k < min(step, end - first); ++k) sum += leaves[k * group_rows];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (own == 0 && row < rows) margins[row * row_step + (size_t)output * output_step] = sum;
}

// In place, from a row's margins to its predictions.
kernel void transform(global float* values, uint outputs, uint link) {
  values += get_global_id(0) * outputs;
  for (uint output = 0; output < outputs; ++output) {
    const float value = linked(values[output], link);
    uint at = output;
    for (; link == SORTED && at != 0 && values[at - 1] > value; --at) values[at] = values[at - 1];
    values[at] = link == GAPS && at != 0 ? values[at - 1] + gap_of(value) : value;
  }
  if (link != SOFTMAX) return;
  float top = *values, sum = 0;
  for (uint output = 1; output < outputs; ++output) top = greater(top, values[output]);
  for (uint output = 0; output < outputs; ++output)
    sum += values[output] = exponential(values[output] - top);
  for (uint output = 0; output < outputs; ++output) values[output] *= reciprocal(sum);
}
