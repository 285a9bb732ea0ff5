kernel void scatter(global const ELEMENT* values, global const INDEX* indices, global ELEMENT* out,
                    ulong out_size, global uint* fault) {
  const ulong index = indices[get_global_id(0)];
  if (index < out_size) {
    out[index] = values[get_global_id(0)];
  } else {
    *fault = 1;
  }
}
