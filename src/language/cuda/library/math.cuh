// The math functions. CUDA overloads its own for float and double.

#define __ONE(name) __REAL(name, (T x), ::name(x))
#define __TWO(name) __REAL(name, (T x, T y), ::name(x, y))
#define __PI T(3.14159265358979323846)

__ONE(acos)
__ONE(acosh)
__ONE(asin)
__ONE(asinh)
__ONE(atan)
__ONE(atanh)
__ONE(cbrt)
__ONE(ceil)
__ONE(cos)
__ONE(cosh)
__ONE(cospi)
__ONE(erf)
__ONE(erfc)
__ONE(exp)
__ONE(exp2)
__ONE(exp10)
__ONE(expm1)
__ONE(fabs)
__ONE(floor)
__ONE(lgamma)
__ONE(log)
__ONE(log2)
__ONE(log10)
__ONE(log1p)
__ONE(logb)
__ONE(rint)
__ONE(round)
__ONE(rsqrt)
__ONE(sin)
__ONE(sinh)
__ONE(sinpi)
__ONE(sqrt)
__ONE(tan)
__ONE(tanh)
__ONE(tgamma)
__ONE(trunc)
__TWO(atan2)
__TWO(copysign)
__TWO(fdim)
__TWO(fmax)
__TWO(fmin)
__TWO(fmod)
__TWO(hypot)
__TWO(nextafter)
__TWO(pow)
__TWO(remainder)

// Single precision loses too many bits in the exponent 1 / n.
template <class T>
T __root(T x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return T(NAN);
  const T magnitude = T(::pow(::fabs(double(x)), 1.0 / n));
  return n % 2 == 0 ? magnitude : ::copysign(magnitude, x);
}

__REAL(acospi, (T x), ::acos(x) / __PI)
__REAL(asinpi, (T x), ::asin(x) / __PI)
__REAL(atanpi, (T x), ::atan(x) / __PI)
__REAL(atan2pi, (T y, T x), ::atan2(y, x) / __PI)
__REAL(tanpi, (T x), ::sinpi(x) / ::cospi(x))
__REAL(fma, (T a, T b, T c), ::fma(a, b, c))
__REAL(mad, (T a, T b, T c), a* b + c)
__REAL(ldexp, (T x, int n), ::ldexp(x, n))
__REAL(pown, (T x, int n), ::pow(x, T(n)))
__REAL(powr, (T x, T y), x < 0 ? T(NAN) : ::pow(x, y))
__REAL(rootn, (T x, int n), __root(x, n))
__REAL(maxmag, (T x, T y), ::fabs(x) > ::fabs(y) ? x : ::fabs(y) > ::fabs(x) ? y : ::fmax(x, y))
__REAL(minmag, (T x, T y), ::fabs(x) < ::fabs(y) ? x : ::fabs(y) < ::fabs(x) ? y : ::fmin(x, y))
__ANY(ilogb, (T x), ::ilogb(x))
__ANY(nan, (T), __if<sizeof(T) == 8, double, float>(NAN))

#define __APPROXIMATE(name, parameters, ...) __GENERIC(name, float, parameters, __VA_ARGS__)
__APPROXIMATE(native_cos, (T x), __cosf(x))
__APPROXIMATE(native_divide, (T x, T y), __fdividef(x, y))
__APPROXIMATE(native_exp, (T x), __expf(x))
__APPROXIMATE(native_exp2, (T x), exp2f(x))
__APPROXIMATE(native_exp10, (T x), __exp10f(x))
__APPROXIMATE(native_log, (T x), __logf(x))
__APPROXIMATE(native_log2, (T x), __log2f(x))
__APPROXIMATE(native_log10, (T x), __log10f(x))
__APPROXIMATE(native_powr, (T x, T y), __powf(x, y))
__APPROXIMATE(native_recip, (T x), __fdividef(1, x))
__APPROXIMATE(native_rsqrt, (T x), rsqrtf(x))
__APPROXIMATE(native_sin, (T x), __sinf(x))
__APPROXIMATE(native_sqrt, (T x), sqrtf(x))
__APPROXIMATE(native_tan, (T x), __tanf(x))
__APPROXIMATE(half_cos, (T x), cosf(x))
__APPROXIMATE(half_divide, (T x, T y), x / y)
__APPROXIMATE(half_exp, (T x), __expf(x))
__APPROXIMATE(half_exp2, (T x), exp2f(x))
__APPROXIMATE(half_exp10, (T x), __exp10f(x))
__APPROXIMATE(half_log, (T x), logf(x))
__APPROXIMATE(half_log2, (T x), log2f(x))
__APPROXIMATE(half_log10, (T x), log10f(x))
__APPROXIMATE(half_powr, (T x, T y), powf(x, y))
__APPROXIMATE(half_recip, (T x), 1 / x)
__APPROXIMATE(half_rsqrt, (T x), rsqrtf(x))
__APPROXIMATE(half_sin, (T x), sinf(x))
__APPROXIMATE(half_sqrt, (T x), sqrtf(x))
__APPROXIMATE(half_tan, (T x), tanf(x))

// These give a second result through a pointer.

template <class V>
V fract(V x, V* whole) {
  using T = __element<V>;
  *whole = floor(x);
  return __map(
      [](T value, T below) {
        if (::isinf(value)) return ::copysign(T(0), value);
        return value != value ? value : ::fmin(value - below, ::nextafter(T(1), T(0)));
      },
      x, *whole);
}

template <class V>
V modf(V x, V* whole) {
  using T = __element<V>;
  *whole = trunc(x);
  return __map(
      [](T value) {
        T ignored;
        return ::modf(value, &ignored);
      },
      x);
}

template <class V>
V sincos(V x, V* cosine) {
  *cosine = cos(x);
  return sin(x);
}

template <class V, class Ints>
V frexp(V x, Ints* exponent) {
  using T = __element<V>;
  *exponent = __map(
      [](T value) {
        int power;
        ::frexp(value, &power);
        return power;
      },
      x);
  return __map(
      [](T value) {
        int power;
        return ::frexp(value, &power);
      },
      x);
}

// OpenCL gives seven bits of the quotient, where CUDA gives three.
template <class V, class Ints>
V remquo(V x, V y, Ints* quotient) {
  using T = __element<V>;
  *quotient = __map(
      [](T a, T b) {
        const double reduced = ::fmod(double(a), 128.0 * b);
        return int(::rint((reduced - ::remainder(reduced, double(b))) / b)) % 128;
      },
      x, y);
  return remainder(x, y);
}

template <class V, class Ints>
V lgamma_r(V x, Ints* sign) {
  using T = __element<V>;
  *sign = __map([](T value) { return value < 0 && ::fmod(::floor(value), T(2)) != 0 ? -1 : 1; }, x);
  return lgamma(x);
}
