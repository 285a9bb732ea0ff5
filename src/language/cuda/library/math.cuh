// The math functions that CUDA lacks, or that OpenCL defines otherwise at the edges.

#define __REAL(name, parameters, ...) \
  template <class T>                  \
  T name parameters {                 \
    return __VA_ARGS__;               \
  }
#define __PI T(3.14159265358979323846)
#define __NAN T(__builtin_bit_cast(float, 0x7fffffff))

__REAL(acospi, (T x), ::acos(x) / __PI)
__REAL(asinpi, (T x), ::asin(x) / __PI)
__REAL(atanpi, (T x), ::atan(x) / __PI)
__REAL(atan2pi, (T y, T x), ::atan2(y, x) / __PI)
__REAL(tanpi, (T x), ::sinpi(x) / ::cospi(x))
__REAL(mad, (T a, T b, T c), (a * b) + c)
__REAL(maxmag, (T x, T y), ::fabs(x) > ::fabs(y) ? x : ::fabs(y) > ::fabs(x) ? y : ::fmax(x, y))
__REAL(minmag, (T x, T y), ::fabs(x) < ::fabs(y) ? x : ::fabs(y) < ::fabs(x) ? y : ::fmin(x, y))

__REAL(native_cos, (T x), __cosf(x))
__REAL(native_divide, (T x, T y), __fdividef(x, y))
__REAL(native_exp, (T x), __expf(x))
__REAL(native_exp2, (T x), exp2f(x))
__REAL(native_exp10, (T x), __exp10f(x))
__REAL(native_log, (T x), __logf(x))
__REAL(native_log2, (T x), __log2f(x))
__REAL(native_log10, (T x), __log10f(x))
__REAL(native_powr, (T x, T y), __powf(x, y))
__REAL(native_recip, (T x), __fdividef(1, x))
__REAL(native_rsqrt, (T x), rsqrtf(x))
__REAL(native_sin, (T x), __sinf(x))
__REAL(native_sqrt, (T x), sqrtf(x))
__REAL(native_tan, (T x), __tanf(x))

template <class Code>
auto nan(Code) {
  using T = __if<sizeof(Code) == 8, double, float>;
  return __NAN;
}

template <class T>
int ilogb(T x) {
  return x != x ? __highest<int> : ::ilogb(x);
}

// A float cannot hold every exponent, and the sign depends on its last bit.
template <class T>
T pown(T x, int n) {
  const bool fits = n >= -(1 << 24) && n <= 1 << 24;
  return sizeof(T) == 8 || fits ? ::pow(x, T(n)) : T(::pow(double(x), double(n)));
}

// It is exp(y * log(x)), which has no value in several cases where pow has one.
template <class T>
T powr(T x, T y) {
  const bool is_undefined =
      !(x >= 0) || y != y || (y == 0 && (x == 0 || ::isinf(x))) || (x == 1 && ::isinf(y));
  return is_undefined ? __NAN : ::pow(::fabs(x), y);
}

// The exponent 1 / n is not exact. Double precision hides that from a float, and a double is
// corrected by the first term of what the exponent lacks.
template <class T>
T rootn(T x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return __NAN;
  const double base = ::fabs(double(x));
  const double exponent = 1.0 / n;
  double root = ::pow(base, exponent);
  if (sizeof(T) == 8 && root != 0 && ::isfinite(root))
    root += root * (::fma(-exponent, double(n), 1.0) / n * ::log(base));
  return n % 2 == 0 ? T(root) : ::copysign(T(root), x);
}

__REAL(half_cos, (T x), cosf(x))
__REAL(half_divide, (T x, T y), x / y)
__REAL(half_exp, (T x), __expf(x))
__REAL(half_exp2, (T x), exp2f(x))
__REAL(half_exp10, (T x), __exp10f(x))
__REAL(half_log, (T x), logf(x))
__REAL(half_log2, (T x), log2f(x))
__REAL(half_log10, (T x), log10f(x))
__REAL(half_powr, (T x, T y), powr(x, y))
__REAL(half_recip, (T x), 1 / x)
__REAL(half_rsqrt, (T x), rsqrtf(x))
__REAL(half_sin, (T x), sinf(x))
__REAL(half_sqrt, (T x), sqrtf(x))
__REAL(half_tan, (T x), tanf(x))

// These give a second result through a pointer.

template <class T>
T fract(T x, T* whole) {
  const T below = ::floor(x);
  *whole = below;
  if (x == 0 || x != x) return x;
  return ::isinf(x) ? ::copysign(T(0), x) : ::fmin(x - below, ::nextafter(T(1), T(0)));
}

template <class T>
T sincos(T x, T* cosine) {
  *cosine = ::cos(x);
  return ::sin(x);
}

template <class T>
T frexp(T x, int* exponent) {
  int power = 0;
  const T fraction = ::frexp(x, &power);
  *exponent = ::isfinite(x) ? power : 0;
  return fraction;
}

// OpenCL gives seven bits of the quotient, where CUDA gives three.
template <class T>
T remquo(T x, T y, int* quotient) {
  const double reduced = ::fmod(double(x), 128.0 * y);
  const double whole = ::rint(reduced / y - ::remainder(reduced, double(y)) / y);
  *quotient = whole == whole ? int(whole) % 128 : 0;
  return ::remainder(x, y);
}

// The sign is 0 at the poles.
template <class T>
T lgamma_r(T x, int* sign) {
  const T below = ::floor(x);
  *sign = x > 0 ? 1 : x == below || x != x ? 0 : ::fmod(below, T(2)) != 0 ? -1 : 1;
  return ::lgamma(x);
}
