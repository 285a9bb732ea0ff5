kernel void step_once(global uint* v, uint times, uint plus) {
  v[get_global_id(0)] = v[get_global_id(0)] * times + plus;
}

kernel void add_into(global const uint* from, global uint* to) {
  to[get_global_id(0)] += from[get_global_id(0)];
}

kernel void add_constant(constant uint* from, global uint* to) { to[get_global_id(0)] += from[0]; }

kernel void touch_vectors(global uint4* v) { v[get_global_id(0)] += (uint4)(1); }
