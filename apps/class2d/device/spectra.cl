// From images to the planes of their spectra. spectra.cpp has the transforms between.

float shifted_value(global const float* image, Input input, uint box, uint x, uint y) {
  x -= input.shift_x;
  y -= input.shift_y;
  return x < box && y < box ? image[y * box + x] * input.gain : 0;
}

// Keys' cubic over six points (IEEE Trans. ASSP 29:1153, 1981).
float cubic_weight(float distance) {
  const float s = fabs(distance);
  if (s < 1) return 1 + s * s * (4 * s - 7) / 3;
  return s < 2 ? (30 + s * (-59 + s * (36 - 7 * s))) / 12 : (-18 + s * (21 + s * (s - 8))) / 12;
}

// The image as it lies in its class.
float posed_value(global const float* image, Input input, uint box, uint x, uint y) {
  const float middle = box / 2, u = x - middle, v = y - middle;
  const float from_x = middle + input.cosine * u + input.sine * v - input.x;
  const float from_y = middle - input.sine * u + input.cosine * v - input.y;
  const int left = (int)floor(from_x) - 2, top = (int)floor(from_y) - 2;
  float across[6], sum = 0;
  for (int i = 0; i < 6; ++i) across[i] = cubic_weight(from_x - (left + i));
  for (int j = 0; j < 6; ++j) {
    float line = 0;
    for (int i = 0; i < 6; ++i)
      line += across[i] * shifted_value(image, input, box, left + i, top + j);
    sum += line * cubic_weight(from_y - (top + j));
  }
  return sum;
}

// `mask` has the rows' pitch, and `outside` is the reciprocal of the sum of its complement.
kernel void prepare(global const float* images, global const Input* inputs,
                    global const float* mask, float outside, Sizes sizes, global float* masked,
                    global float* unmasked) {
  const size_t particle = get_group_id(0);
  const uint box = sizes.box, pitch = sizes.pitch;
  const Input input = inputs[particle];
  images += particle * box * box;
  masked += particle * pitch * pitch;
  unmasked += particle * pitch * pitch;
  float background = 0;
  for (uint y = 0; y < pitch; ++y) {
    for (uint x = LANE; x < pitch; x += LANES) {
      float value = 0;
      if (x < box && y < box) {
        value = sizes.keeps_poses ? posed_value(images, input, box, x, y)
                                  : shifted_value(images, input, box, x, y);
      }
      unmasked[y * pitch + x] = value;
      background += value * (1 - mask[y * pitch + x]);
    }
  }
  background = stoker_sub_group_reduce_add(background) * outside;
  stoker_sub_group_barrier();
  for (uint run = LANE; run < pitch * pitch / RUN; run += LANES) {
    ((global Run*)masked)[run] =
        background + ((global const Run*)mask)[run] * (((global Run*)unmasked)[run] - background);
  }
}

// `sums` is by the wave along x, the particle, and the wave along y. Wave 2k is a cosine and 2k + 1
// a sine; as the first and last sines are zero, wave 1 is the last cosine.
float2 product_at(global const float* sums, size_t x_step, Pixel pixel, uint box) {
  const uint x = pixel.x, y = pixel.y < 0 ? -pixel.y : pixel.y;
  global const float* by_cosine = sums + (2 * x == box ? 1 : 2 * x) * x_step;
  const uint y_cosine = 2 * y == box ? 1 : 2 * y;
  const bool has_x_sine = x != 0 && 2 * x != box, has_y_sine = y != 0 && 2 * y != box;
  const float sign = pixel.y < 0 ? -1 : 1;
  const float sine_cosine = has_x_sine ? by_cosine[x_step + y_cosine] : 0;
  const float cosine_sine = has_y_sine ? by_cosine[y_cosine + 1] : 0;
  const float sine_sine = has_x_sine && has_y_sine ? by_cosine[x_step + y_cosine + 1] : 0;
  return (float2)(by_cosine[y_cosine] - sign * sine_sine, -sine_cosine - sign * cosine_sine);
}

// The transform about the middle of the box, over its area. `waves` is 0 if `all` is from the FFT,
// which has its origin in the corner.
float2 transform_at(global const float* all, uint waves, size_t particle, size_t count, Pixel pixel,
                    uint box) {
  if (waves != 0) return product_at(all + particle * waves, count * waves, pixel, box);
  const uint y = pixel.y < 0 ? pixel.y + box : pixel.y;
  const float scale = ((pixel.x + y) % 2 == 0 ? 1.0f : -1.0f) / (box * box);
  return scale * ((global const float2*)all)[(particle * box + y) * (box / 2 + 1) + pixel.x];
}

// The range is all the pixels by the particles.
kernel void unpack(global const float* masked, global const float* unmasked, uint waves,
                   global const Pixel* pixels, global const Input* inputs,
                   global const float* precisions, Sizes sizes, global float* planes,
                   global float* powers, global const Optics* optics,
                   global const float* envelopes) {
  const size_t at = get_global_id(0), particle = get_global_id(1), count = get_global_size(1);
  const Pixel pixel = pixels[at];
  float2 own = transform_at(masked, waves == 0 ? 0 : sizes.box, particle, count, pixel, sizes.box);
  Transfer transfer = {(float2)(1, 0), 0};
  if (HAS_OPTICS && pixel.shell < sizes.shells) {
    transfer = transfer_at(optics, envelopes, inputs + particle, pixel, sizes);
    own = corrected(own, transfer);
  }
  powers[particle * sizes.all_pixels + at] = own.x * own.x + own.y * own.y;
  if (at >= sizes.pixels) return;
  float2 whole = (float2)(0, 0);
  float h = 0, weighted = 0;
  if (pixel.shell <= sizes.radius) {
    whole = transform_at(unmasked, waves, particle, count, pixel, sizes.box);
    if (HAS_OPTICS) whole = corrected(whole, transfer);
    h = (HAS_OPTICS ? transfer.gain : ctf_at(inputs[particle].ctf, pixel, 0, sizes)) *
        inputs[particle].scale;
    weighted = h * precision_of(precisions, inputs + particle, pixel.shell, sizes);
  }
  const float matched =
      pixel.shell != 0 && pixel.shell <= sizes.match_radius ? weighted * sizes.temper : 0;
  const size_t plane = sizes.pixels;
  planes += particle * PLANES * plane + at;
  planes[MATCH_RE * plane] = matched * own.x;
  planes[MATCH_IM * plane] = matched * own.y;
  planes[MATCH_WEIGHT * plane] = matched * h;
  planes[DATA_RE * plane] = weighted * whole.x;
  planes[DATA_IM * plane] = weighted * whole.y;
  planes[DATA_WEIGHT * plane] = weighted * h;
  planes[FIT_RE * plane] = h * own.x;
  planes[FIT_IM * plane] = h * own.y;
  planes[FIT_WEIGHT * plane] = h * h;
}
