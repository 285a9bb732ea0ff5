// Each item throws two darts at the unit square, and `hits` counts those inside the unit circle.
kernel void throw_darts(ulong seed, global uint* hits) {
  local uint scratch[GROUP];
  const float4 darts = stoker_random_uniform_float4(seed, get_global_id(0));
  // With `fma` spelt out, every device rounds alike and counts the same darts.
  const float2 squared_distances = fma(darts.even, darts.even, darts.odd * darts.odd);
  const uint own = (squared_distances.x < 1) + (squared_distances.y < 1);
  const uint in_group = stoker_group_reduce_add(own, scratch);
  if (get_local_id(0) == 0) atomic_add(hits, in_group);
}
