// For each of the `segments + 1` offsets: they must rise from 0 to `count`.
kernel void check_offsets(global const OFFSET* offsets, ulong segments, ulong count,
                          global uint* fault) {
  const ulong segment = get_global_id(0);
  const ulong start = offsets[segment];
  const bool fits = segment == segments ? start == count : start <= (ulong)offsets[segment + 1];
  if (!fits || (segment == 0 && start != 0)) *fault = 1;
}

// The segment that holds each position.
kernel void find_segments(global const OFFSET* offsets, ulong segments,
                          global const POSITION* positions, global SEGMENT* out) {
  const ulong position = positions[get_global_id(0)];
  out[get_global_id(0)] = offsets_before(offsets + 1, segments - 1, position + 1);
}
