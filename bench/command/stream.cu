// stream.cl, as a CUDA programmer would write it.

#define STREAM(name, lane)                                                                    \
  extern "C" __global__ void name(float4* out, const float4* as, const float4* bs, float s) { \
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;                                 \
    const float4 a = as[i];                                                                   \
    const float4 b = bs[i];                                                                   \
    out[i] = make_float4(lane(x), lane(y), lane(z), lane(w));                                 \
  }

#define COPY(l) a.l
#define SCALE(l) s* a.l
#define ADD(l) a.l + b.l
#define TRIAD(l) a.l + s* b.l

STREAM(copy, COPY)
STREAM(scale, SCALE)
STREAM(add, ADD)
STREAM(triad, TRIAD)
