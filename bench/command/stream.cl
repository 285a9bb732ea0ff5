#define STREAM(name, value)                                                                       \
  kernel void name(global float4* out, global const float4* a, global const float4* b, float s) { \
    const size_t i = get_global_id(0);                                                            \
    out[i] = value;                                                                               \
  }

STREAM(copy, a[i])
STREAM(scale, s* a[i])
STREAM(add, a[i] + b[i])
STREAM(triad, a[i] + s * b[i])
