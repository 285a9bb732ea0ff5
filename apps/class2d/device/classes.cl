// Between the classes' twice-padded transforms and their turned spectra. A padded transform has
// x from 0 to `reach`, and y as far both ways.

float2 turned(float2 turn, float x, float y) {
  return (float2)(turn.x * x - turn.y * y, turn.y * x + turn.x * y);
}

// The range of both kernels that call this is the pixels by the angles by the classes.
float2 projected(global const float2* padded, Pixel pixel, global const float2* turns, uint radius,
                 uint reach) {
  if (pixel.shell > radius) return (float2)(0, 0);
  const size_t width = reach + 1;
  float2 place = turned(turns[get_global_id(1)], 2 * pixel.x, 2 * pixel.y);
  const float sign = place.x < 0 ? -1 : 1;
  place = place * sign + (float2)(0, reach);
  const uint x = (uint)place.x, y = (uint)place.y;
  padded += (get_global_id(2) * (2 * reach + 1) + y) * width + x;
  const float2 low = padded[0] + (place.x - x) * (padded[1] - padded[0]);
  const float2 high = padded[width] + (place.x - x) * (padded[width + 1] - padded[width]);
  return (low + (place.y - y) * (high - low)) * (float2)(1, sign);
}

// The right operands of pass one. `filters` is by class and pixel.
kernel void project_coarsely(global const float2* padded, global const Pixel* pixels,
                             global const float2* turns, global const Prior* priors,
                             global const float* filters, Sizes sizes, global float* reals,
                             global float* imaginaries, global float* squares) {
  const size_t at = get_global_id(0), owner = get_global_id(2);
  const size_t place = (owner * get_global_size(1) + get_global_id(1)) * get_global_size(0) + at;
  const float2 value = projected(padded, pixels[at], turns,
                                 min(sizes.coarse_radius, priors[owner].radius), sizes.reach);
  const float filter = filters[owner * sizes.pixels + at];
  reals[place] = value.x * filter;
  imaginaries[place] = value.y * filter;
  squares[place] = (value.x * value.x + value.y * value.y) * filter;
}

kernel void project_finely(global const float2* padded, global const Pixel* pixels,
                           global const float2* turns, global const Prior* priors, Sizes sizes,
                           global float* spectra) {
  const size_t at = get_global_id(0), owner = get_global_id(2), plane = get_global_size(0);
  const size_t row = owner * get_global_size(1) + get_global_id(1);
  const float2 value = projected(padded, pixels[at], turns, priors[owner].radius, sizes.reach);
  spectra[2 * row * plane + at] = value.x;
  spectra[(2 * row + 1) * plane + at] = value.y;
}

// Bilinear insertion as a gather, so that its order is fixed. The range is a padded transform by
// the classes' half sets. `places` gives each pixel of the whole plane its place, the complement of
// its mirror image's, or one past the planes.
kernel void insert(global const float* sums, global const int* places, global const float2* turns,
                   Sizes sizes, global float* padded) {
  const int reach = sizes.reach, middle = sizes.radius + 2, plane = sizes.pixels;
  const float u = get_global_id(0), v = (int)get_global_id(1) - reach;
  float re = 0, im = 0, weight = 0;
  sums += get_global_id(2) * 2 * sizes.angles * 3 * plane;
  for (uint angle = 0; angle < 2 * sizes.angles && u * u + v * v < reach * reach;
       ++angle, sums += 3 * plane) {
    const float2 turn = turns[angle], near = turned((float2)(turn.x, -turn.y), u / 2, v / 2);
    const int first_x = (int)(near.x + middle), first_y = (int)(near.y + middle);
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const int x = first_x + corner % 2, y = first_y + corner / 2;
      const float2 lands = turned(turn, 2 * (x - middle), 2 * (y - middle));
      const float across = 1 - fabs(lands.x - u), down = 1 - fabs(lands.y - v);
      const int place = places[y * (2 * middle + 1) + x], at = place < 0 ? ~place : place;
      if ((across <= 0) | (down <= 0) | (at >= plane)) continue;
      re += across * down * sums[at];
      im += (place < 0 ? -across : across) * down * sums[plane + at];
      weight += across * down * sums[2 * plane + at];
    }
  }
  padded += 3 * ((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) +
                 get_global_id(0));
  padded[0] = re;
  padded[1] = im;
  padded[2] = weight;
}
