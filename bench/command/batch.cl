// Three unlike workloads. The last dimension of each range runs over the items of a batch.

// Images of SIDE x SIDE go through three passes, and share nothing.
kernel void smooth(global const float* in, global float* out, uint step) {
  const uint mask = SIDE * SIDE - 1;
  const uint at = get_global_id(0);
  in += get_global_id(1) * SIDE * SIDE;
  out[get_global_id(1) * SIDE * SIDE + at] =
      0.5f * in[at] + 0.25f * (in[(at + step) & mask] + in[(at - step) & mask]);
}

// A layer of a network: every item is multiplied by one matrix of FEATURES x FEATURES.
kernel void layer(global const float* in, global const float16* weights, global float16* out) {
  const uint column = get_global_id(0);
  in += get_global_id(1) * FEATURES;
  float16 sums = 0;
  for (uint row = 0; row < FEATURES; ++row)
    sums += in[row] * weights[row * (FEATURES / 16) + column];
  out[get_global_id(1) * (FEATURES / 16) + column] = sums;
}

// Each item sums PICKS random rows of 64 floats from a table that no cache holds.
kernel void look_up(global const uint* picks, global const float4* table, global float4* out) {
  picks += get_global_id(1) * PICKS;
  float4 sum = 0;
  for (uint at = 0; at < PICKS; ++at) sum += table[(size_t)picks[at] * 16 + get_global_id(0)];
  out[get_global_id(1) * 16 + get_global_id(0)] = sum;
}

kernel void check(global const float* out, float right, global uint* wrong) {
  if (out[get_global_id(0)] != right) *wrong = 1;
}
