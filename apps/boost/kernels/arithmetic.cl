// Only operations that every device rounds alike: no division, and no function of the driver's.

#pragma OPENCL FP_CONTRACT OFF

// These take vectors too.
#define lesser(a, b) ((a) < (b) ? (a) : (b))
#define greater(a, b) ((a) > (b) ? (a) : (b))
#define NEWTON_STEP(y, x) fma(y, fma(-(x), y, 1.0f), y)
#define RECIPROCAL_GUESS 0x7EF311C7u

// Of a positive number.
float reciprocal(float x) {
  float y = as_float(RECIPROCAL_GUESS - as_uint(x));
  y = NEWTON_STEP(y, x);
  y = NEWTON_STEP(y, x);
  return NEWTON_STEP(y, x);
}

// Of a positive number.
float reciprocal_root(float x) {
  float y = as_float(0x5F375A86u - (as_uint(x) >> 1));
  for (uint step = 0; step < 3; ++step) y = fma(0.5f * y, fma(-x * y, y, 1.0f), y);
  return y;
}

// Never -0, whose bits would pass for a vast number where floats are compared as integers.
float magnitude(float x) { return as_float(as_uint(x) & 0x7FFFFFFFu); }
float bounded(float x, float most) { return lesser(greater(x, -most), most); }

float exponential(float x) {
  x = lesser(greater(x, -87.0f), 88.0f);
  const float twos = fma(x, 1.44269504f, 12582912.0f) - 12582912.0f;
  const float rest = fma(twos, -1.42860677e-6f, fma(twos, -0.693145752f, x));
  float sum = fma(rest, 1.98412698e-4f, 1.38888889e-3f);
  sum = fma(fma(fma(sum, rest, 8.33333333e-3f), rest, 4.16666667e-2f), rest, 0.166666667f);
  sum = fma(fma(fma(sum, rest, 0.5f), rest, 1.0f), rest, 1.0f);
  return sum * as_float((uint)((int)twos + 127) << 23);
}

// Of a positive number.
float logarithm(float x) {
  const int twos = (as_int(x) - 0x3F3504F3) >> 23;
  const float near_one = as_float(as_uint(x) - ((uint)twos << 23));
  const float s = (near_one - 1) * reciprocal(near_one + 1), z = s * s;
  const float sum =
      fma(fma(fma(fma(z, 0.222222222f, 0.285714286f), z, 0.4f), z, 0.666666667f), z, 2.0f);
  return fma((float)twos, 0.693147181f, s * sum);
}

float sigmoid(float margin) { return reciprocal(1.0f + exponential(lesser(-margin, 80.0f))); }

// The distance from one expectile to the next, by the later one's margin.
float gap_of(float margin) {
  return greater(margin, 0.0f) + logarithm(1 + exponential(-magnitude(margin))) + 1e-6f;
}

// For the links that take one margin by itself.
float linked(float margin, uint link) {
  if (link == LOGIT) return sigmoid(margin);
  if (link == LOG) return exponential(margin);
  return link == STEP ? (float)(margin > 0) : margin;
}

// Keys sort as their floats do.
uint key_of(float x) { return as_uint(x) ^ (as_int(x) < 0 ? 0xFFFFFFFFu : 0x80000000u); }
float from_key(uint key) { return as_float(key ^ ((int)key < 0 ? 0x80000000u : 0xFFFFFFFFu)); }

ulong scramble(ulong x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ul;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBul;
  return x ^ (x >> 31);
}

// The place of `index` in a random order of `count`: a Feistel network, until it lands inside.
uint shuffled(uint index, uint count, ulong key) {
  const uint half_bits = (33 - clz(count)) / 2;
  const uint mask = (1u << half_bits) - 1;
  do {
    for (uint round = 0; round < 6; ++round) {
      const uint low = index & mask;
      index = low << half_bits |
              (((index >> half_bits) ^ (uint)scramble(key + round * 0x100000000ul + low)) & mask);
    }
  } while (index >= count);
  return index;
}

// The power of two that a unit of the sums stands for, given the bits of the largest gradient or
// hessian. That one then takes 23 bits.
int unit_exponent(uint largest) { return max((int)(largest >> 23) - 149, -100); }
float unit_of(uint largest) { return as_float((uint)(127 + unit_exponent(largest)) << 23); }
float per_unit(uint largest) { return as_float((uint)(127 - unit_exponent(largest)) << 23); }
