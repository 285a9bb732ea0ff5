// Six unlike kernels, written as one would before thinking of groups. Each reads `in`, writes one
// element of `out`, and runs on a range that is a power of two in every dimension.

#define X get_global_id(0)
#define Y get_global_id(1)
#define WIDTH get_global_size(0)

kernel void scale(global const float* in, global float* out, float by) { out[X] = in[X] * by; }

kernel void transpose(global const float* in, global float* out, float by) {
  out[X * WIDTH + Y] = in[Y * WIDTH + X] * by;
}

kernel void dot_rows(global const float* in, global float* out, float sum) {
  for (uint k = 0; k < WIDTH; ++k) sum += in[Y * WIDTH + k] * in[X * WIDTH + k];
  out[Y * WIDTH + X] = sum;
}

kernel void stencil(global const float* in, global float* out, float by) {
  const uint mask = WIDTH * WIDTH * WIDTH - 1;
  const uint at = (get_global_id(2) * WIDTH + Y) * WIDTH + X;
  float sum = 0;
  for (uint step = 1; step <= mask; step *= WIDTH) {
    sum += in[(at + step) & mask] + in[(at - step) & mask];
  }
  out[at] = in[at] + by * sum;
}

kernel void forces(global const float* in, global float* out, float softening) {
  const float mine = in[X];
  float sum = 0;
  for (uint other = 0; other < WIDTH; ++other) {
    const float distance = in[other] - mine;
    sum += distance / (distance * distance + softening);
  }
  out[X] = sum;
}

kernel void rotate_image(global const float* in, global float* out, float by) {
  const uint mask = WIDTH - 1;
  const uint column = (X * 3 - Y * 4 + WIDTH * 5) / 5;
  const uint row = (X * 4 + Y * 3) / 5;
  out[Y * WIDTH + X] = by * (in[(row & mask) * WIDTH + (column & mask)] +
                             in[((row + 1) & mask) * WIDTH + (column & mask)]);
}
