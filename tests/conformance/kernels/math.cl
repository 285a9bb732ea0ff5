#define EACH_FUNCTION(F)                                                                       \
  F(acos(x))                                                                                   \
  F(acosh(x + 1)) F(acospi(x)) F(asin(x)) F(asinh(x)) F(asinpi(x)) F(atan(x)) F(atanh(x))      \
      F(atanpi(x)) F(cbrt(x)) F(ceil(y)) F(cos(y)) F(cosh(y)) F(cospi(x)) F(erf(x)) F(erfc(x)) \
          F(exp(y)) F(exp2(y)) F(exp10(x)) F(expm1(x)) F(fabs(-y)) F(floor(y)) F(lgamma(x))    \
              F(log(x)) F(log2(x)) F(log10(x)) F(log1p(x)) F(logb(y)) F(rint(y)) F(round(y))   \
                  F(rsqrt(y)) F(sin(y)) F(sinh(y)) F(sinpi(x)) F(sqrt(y)) F(tan(x)) F(tanh(y)) \
                      F(tanpi(x / 4)) F(tgamma(y)) F(trunc(y)) F(atan2(x, y)) F(atan2pi(x, y)) \
                          F(copysign(x, -y)) F(fdim(y, x)) F(fmod(y, x)) F(hypot(x, y))        \
                              F(pow(y, x)) F(powr(y, x)) F(remainder(y, x))

#define STORE(expression) *out++ = expression;

kernel void each_function(global const float2* xs, global const float2* ys, global float2* out,
                          int count) {
  const float2 x = xs[get_global_id(0)];
  const float2 y = ys[get_global_id(0)];
  out += get_global_id(0) * count;
  EACH_FUNCTION(STORE)
}
