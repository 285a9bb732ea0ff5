// What the microscope does to a wave of the specimen. transfer.cpp is the same on the host.

// Unless some group has more than the plain CTF, there are no tables of optics and envelopes.
#ifndef HAS_OPTICS
#define HAS_OPTICS 0
#endif

float sine_of_turns(float turns) {
  const int halves = (int)(2 * turns + (turns < 0 ? -0.5f : 0.5f));
  const float x = (turns - 0.5f * halves) * (2 * M_PI_F), z = x * x;
  const float sine =
      x * (1 + z * (-0.166666666f +
                    z * (8.33333097e-3f +
                         z * (-1.98408623e-4f + z * (2.75253843e-6f - z * 2.38892176e-8f)))));
  return as_float(as_uint(sine) ^ (uint)halves << 31);
}

float ctf_at(Ctf ctf, Pixel pixel, float less_turns, Sizes sizes) {
  const float x = pixel.x, y = pixel.y, k2 = x * x + y * y;
  const float turns = ctf.phase + k2 * (ctf.k2 + k2 * ctf.k4) + (x * x - y * y) * ctf.x2_less_y2 +
                      x * y * ctf.xy - less_turns;
  float value = sizes.keeps_first_peak && fabs(turns) < 0.25f ? 1 : sine_of_turns(turns);
  if (sizes.flips_phases) value = fabs(value);
  return ctf.decay == 0 ? value * ctf.amplitude : value * ctf.amplitude * exp(-ctf.decay * k2);
}

// The even and the odd part of a group's aberrations, in turns. A kept pose has turned the image,
// but not the microscope.
float2 phases_at(global const Optics* optics, global const Input* input, Pixel pixel, Sizes sizes) {
  const float cosine = sizes.keeps_poses ? input->cosine : 1,
              sine = sizes.keeps_poses ? input->sine : 0;
  const float x = (cosine * pixel.x + sine * pixel.y) / sizes.box,
              y = (cosine * pixel.y - sine * pixel.x) / sizes.box;
  global const float* term = optics->phase;
  float2 phases = (float2)(0, 0);
  for (uint degree = 0; degree < optics->degrees; ++degree) {
    float value = 0, power = 1;
    for (uint at = 0; at <= degree; ++at, power *= y) value = value * x + *term++ * power;
    phases += degree % 2 == 0 ? (float2)(value, 0) : (float2)(0, value);
  }
  return phases;
}

// A point of an image's transform times `correction` is `gain` times the specimen's, plus noise.
typedef struct {
  float2 correction;
  float gain;
} Transfer;

// `optics` is by optics group, and `envelopes` by that and the shell.
Transfer transfer_at(global const Optics* optics, global const float* envelopes,
                     global const Input* input, Pixel pixel, Sizes sizes) {
  optics += input->optics;
  const float2 phases = phases_at(optics, input, pixel, sizes);
  Transfer transfer = {(float2)(sine_of_turns(phases.y + 0.25f), -sine_of_turns(phases.y)),
                       ctf_at(input->ctf, pixel, phases.x, sizes)};
  if (optics->is_premultiplied) {
    const float whitening = rsqrt(premultiplied_variance(transfer.gain));
    transfer.correction *= whitening;
    transfer.gain *= transfer.gain * whitening;
  }
  transfer.gain *= envelopes[input->optics * sizes.shells + pixel.shell];
  return transfer;
}

float2 corrected(float2 value, Transfer transfer) {
  return value.x * transfer.correction +
         value.y * (float2)(-transfer.correction.y, transfer.correction.x);
}
