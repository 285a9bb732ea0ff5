kernel void each_function(global const float2* xs, global const float2* ys, global float2* out,
                          int count) {
  const float2 x = xs[get_global_id(0)];
  const float2 y = ys[get_global_id(0)];
  out += get_global_id(0) * count;
  const float2 results[] = {acos(x),     acosh(x + 1),  acospi(x),       asin(x),        asinh(x),
                            asinpi(x),   atan(x),       atanh(x),        atanpi(x),      cbrt(x),
                            ceil(y),     cos(y),        cosh(y),         cospi(x),       erf(x),
                            erfc(x),     exp(y),        exp2(y),         exp10(x),       expm1(x),
                            fabs(-y),    floor(y),      lgamma(x),       log(x),         log2(x),
                            log10(x),    log1p(x),      logb(y),         rint(y),        round(y),
                            rsqrt(y),    sin(y),        sinh(y),         sinpi(x),       sqrt(y),
                            tan(x),      tanh(y),       tanpi(x / 4),    tgamma(y),      trunc(y),
                            atan2(x, y), atan2pi(x, y), copysign(x, -y), fdim(y, x),     fmod(y, x),
                            hypot(x, y), pow(y, x),     powr(y, x),      remainder(y, x)};
  for (int f = 0; f < count; ++f) out[f] = results[f];
}
