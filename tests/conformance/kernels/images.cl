// Each kernel that takes several images takes them in the order of stoker::ImageType.

kernel void sample(image1d_t a, image1d_array_t b, image2d_t d, image2d_array_t e, image3d_t f,
                   sampler_t sampler, global const float4* points, global float4* out) {
  const float4 at = points[get_global_id(0)];
  out += 5 * get_global_id(0);
  out[0] = read_imagef(a, sampler, at.x);
  out[1] = read_imagef(b, sampler, at.xy);
  out[2] = read_imagef(d, sampler, at.xy);
  out[3] = read_imagef(e, sampler, at);
  out[4] = read_imagef(f, sampler, at);
}

#define ALL_IMAGES(access)                                                                     \
  access image1d_t a, access image1d_array_t b, access image1d_buffer_t c, access image2d_t d, \
      access image2d_array_t e, access image3d_t f

// Reads each pixel of every image, which are at most as large as the range.
kernel void read_all(ALL_IMAGES(read_only), global float4* out) {
  const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
  out += 6 * ((at.z * get_image_height(f) + at.y) * get_image_width(f) + at.x);
  out[0] = read_imagef(a, at.x);
  out[1] = read_imagef(b, at.xy);
  out[2] = read_imagef(c, at.x);
  out[3] = read_imagef(d, at.xy);
  out[4] = read_imagef(e, at);
  out[5] = read_imagef(f, at);
}

#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#define VOLUME_ACCESS write_only
#else
#define VOLUME_ACCESS read_only
#endif

// Gives each pixel its own coordinates.
kernel void write_all(write_only image1d_t a, write_only image1d_array_t b,
                      write_only image1d_buffer_t c, write_only image2d_t d,
                      write_only image2d_array_t e, VOLUME_ACCESS image3d_t f,
                      global int* wrote_volume) {
  const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
  const float4 colour = convert_float4(at);
  write_imagef(e, at, colour);
#ifdef cl_khr_3d_image_writes
  write_imagef(f, at, colour);
  if (all(at == 0)) *wrote_volume = 1;
#endif
  if (at.z != 0) return;
  write_imagef(b, at.xy, colour);
  write_imagef(d, at.xy, colour);
  if (at.y != 0) return;
  write_imagef(a, at.x, colour);
  write_imagef(c, at.x, colour);
}

// PoCL 3.1 aborts on the width of an image1d_buffer_t.
kernel void describe(ALL_IMAGES(), global int4* out) {
  out[0] = (int4)(get_image_width(a), get_image_width(e), get_image_dim(d));
  out[1] = (int4)(get_image_width(b), (int)get_image_array_size(b), get_image_dim(e));
  out[2] =
      (int4)(get_image_height(e), (int)get_image_array_size(e), get_image_depth(f),
             get_image_channel_order(a) == CLK_RGBA && get_image_channel_data_type(a) == CLK_FLOAT);
  out[3] = get_image_dim(f);
}

constant sampler_t with_border =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

// `kind` is 0 for floats, 1 for signed and 2 for unsigned integers. The last item reads the border.
kernel void read_row(image2d_t image, int kind, global uint4* out) {
  const int2 at = (int2)(get_global_id(0), 0);
  if (kind == 0) out[at.x] = as_uint4(read_imagef(image, with_border, at));
  if (kind == 1) out[at.x] = as_uint4(read_imagei(image, with_border, at));
  if (kind == 2) out[at.x] = read_imageui(image, with_border, at);
}

kernel void write_row(write_only image2d_t image, int kind, global const uint4* colours) {
  const int2 at = (int2)(get_global_id(0), 0);
  if (kind == 0) write_imagef(image, at, as_float4(colours[at.x]));
  if (kind == 1) write_imagei(image, at, as_int4(colours[at.x]));
  if (kind == 2) write_imageui(image, at, colours[at.x]);
}

typedef image2d_t picture;

float red_at(picture image, const sampler_t sampler, float x) {
  return read_imagef(image, sampler, (float2)(x, 0.5f)).x;
}

const sampler_t smooth = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void constant_samplers(picture image, global float* out) {
  const sampler_t repeating = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
  sampler_t mirrored =
      CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
  out[0] = red_at(image, smooth, 1.25f);
  out[1] = red_at(image, with_border, -0.5f);
  out[2] = red_at(image, repeating, 1.125f);
  out[3] = red_at(image, mirrored, 1.125f);
}
