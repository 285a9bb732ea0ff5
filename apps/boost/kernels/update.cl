// One finished tree on dense raw rows. The range of each kernel is the rows.

uint leaf_of(global const float* raw, uint width, global const Test* tests,
             global const uint* sets) {
  raw += get_global_id(0) * width;
  uint at = 0;
  for (uint4 test = test_at(tests, 0); test.x != 0; test = test_at(tests, at))
    at = child_of(test, sets, raw[test.y]);
  return at;
}

// `sums` has a gradient and a hessian for each node.
kernel void sum_at_leaves(global const float* raw, uint width, global const Test* tests,
                          global const uint* sets, global const int2* gradients,
                          global long* sums) {
  const size_t leaf = leaf_of(raw, width, tests, sets);
  const int2 pair = gradients[get_global_id(0)];
  stoker_atomic_add(sums + 2 * leaf, (long)pair.x);
  stoker_atomic_add(sums + 2 * leaf + 1, (long)pair.y);
}

kernel void add_raw_leaves(global const float* raw, uint width, global const Test* tests,
                           global const uint* sets, global float* margins) {
  margins[get_global_id(0)] += as_float(tests[leaf_of(raw, width, tests, sets)].value);
}
