// A row is drawn with a chance in proportion to the size of its gradients, but of at most 1, and
// then counts for the reciprocal of that chance. Sizes are rounded to a few levels, so that the
// factor from sizes to chances follows from counts, which are the same however the rows are shared.

#define LEAST_SIZE 0x1p-16f
#define LEVEL_SHIFT 20

// What brings both of any row's numbers below 2^23, so that their squares cannot overflow.
float size_scale(global const uint* largest) { return per_unit(max(largest[0], largest[1])); }

// The size is XGBoost's: the root of g^2 + h^2 / 10.
uint level_of(float2 pair, float scale, global const float* whole_weights, size_t row) {
  const float weight = whole_weights ? whole_weights[row] : 1.0f;
  const float g = pair.x * scale * weight, h = pair.y * scale * weight;
  const float square = greater(g * g + 0.1f * h * h, 1.1f * LEAST_SIZE * LEAST_SIZE);
  const uint level =
      (as_uint(square * reciprocal_root(square)) - as_uint(LEAST_SIZE)) >> LEVEL_SHIFT;
  return min(level, (uint)SIZE_LEVELS - 1);
}

float size_of(uint level) { return as_float(as_uint(LEAST_SIZE) + (level << LEVEL_SHIFT)); }

kernel void count_sizes(global const float2* gradients, uint rows, global const uint* largest,
                        global const float* whole_weights, global long* counts) {
  local uint own[SIZE_LEVELS];
  for (uint at = get_local_id(0); at < SIZE_LEVELS; at += get_local_size(0)) own[at] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const float scale = size_scale(largest);
  FOR_MY_SHARE(row, (size_t)rows) {
    atomic_inc(own + level_of(gradients[row], scale, whole_weights, row));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint at = get_local_id(0); at < SIZE_LEVELS; at += get_local_size(0)) {
    if (own[at] != 0) stoker_atomic_add(counts + at, (long)own[at]);
  }
}

// One item finds the factor with which `left_out` rows are expected to be left out. If the rows
// above some level were all taken, the others would need a factor that is easy to give. None of
// those factors is above the true one, and that of the right level equals it.
//
// `rule` gets the factor and the sizes' scale, as `largest` is about to change. The counts are
// cleared for the next tree.
kernel void settle_chances(global long* counts, long left_out, global const uint* largest,
                           global float* rule) {
  long rows = 0;
  float sizes = 0, factor = 0;
  for (uint level = 0; level < SIZE_LEVELS; ++level) {
    const long count = counts[level];
    if (count == 0) continue;
    counts[level] = 0;
    rows += count;
    sizes += (float)count * size_of(level);
    const float needed = (float)(rows - left_out) * reciprocal(sizes);
    factor = greater(factor, needed);
  }
  rule[0] = factor;
  rule[1] = size_scale(largest);
}

// In place. `largest` grows to hold the scaled numbers, so they round to as few bits as any others.
// No chance is below `least_chance`, or one rare row could make the unit too coarse for the rest.
kernel void draw_by_sizes(global float2* gradients, uint rows, global const float* rule,
                          float least_chance, global const float* whole_weights,
                          global const ulong2* parts, uint part_count, ulong key,
                          global uint* largest) {
  float most_g = 0, most_h = 0;
  FOR_MY_SHARE(row, (size_t)rows) {
    const float2 pair = gradients[row];
    const float size = size_of(level_of(pair, rule[1], whole_weights, row));
    const float chance = greater(size * rule[0], least_chance);
    float times = 1;
    if (chance < 1) {
      const ulong draw = scramble(key + row_in_whole(parts, part_count, row)) >> 16;
      times = draw < (ulong)(chance * 0x1p48f) ? reciprocal(chance) : 0.0f;
    }
    const float g = pair.x * times, h = pair.y * times;
    gradients[row] = (float2)(g, h);
    most_g = greater(most_g, magnitude(g));
    most_h = greater(most_h, magnitude(h));
  }
  note_largest(largest, most_g, most_h);
}
