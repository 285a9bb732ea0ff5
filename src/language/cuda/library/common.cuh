// The common and geometric functions.

template <class T>
T __least(T a, T b) {
  if constexpr (__is_real<T>) {
    return ::fmin(a, b);
  } else {
    return b < a ? b : a;
  }
}

template <class T>
T __most(T a, T b) {
  if constexpr (__is_real<T>) {
    return ::fmax(a, b);
  } else {
    return a < b ? b : a;
  }
}

template <class T>
T __smooth(T t) {
  t = __least(__most(t, T(0)), T(1));
  return t * t * (3 - 2 * t);
}

__ANY(min, (T a, T b), __least(a, b))
__ANY(max, (T a, T b), __most(a, b))
__ANY(clamp, (T x, T low, T high), __least(__most(x, low), high))
__REAL(degrees, (T x), x* T(57.295779513082323))
__REAL(radians, (T x), x* T(0.017453292519943295))
__REAL(mix, (T x, T y, T a), x + (y - x) * a)
__REAL(step, (T edge, T x), x < edge ? 0 : 1)
__REAL(smoothstep, (T low, T high, T x), __smooth((x - low) / (high - low)))
__REAL(sign, (T x), x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? x : T(0))

template <class A, class B>
auto dot(A a, B b) {
  const auto products = a * b;
  auto sum = __lane(products, 0);
#pragma unroll
  for (int i = 1; i < __widest<A, B>(); ++i) sum += __lane(products, i);
  return sum;
}

template <class T, int N>
__vector<T, N> cross(__vector<T, N> a, __vector<T, N> b) {
  __vector<T, N> result{};
  result.x = a.y * b.z - a.z * b.y;
  result.y = a.z * b.x - a.x * b.z;
  result.z = a.x * b.y - a.y * b.x;
  return result;
}

// A power of two that keeps the sum of squares from overflowing or vanishing.
template <class V>
auto __safe_scale(V v) {
  using T = __element<V>;
  const T big = sizeof(T) == 4 ? T(0x1p86) : T(0x1p600);
  const T squares = dot(v, v);
  return squares > big ? 1 / big : squares < 1 / big ? big : T(1);
}

template <class V>
auto fast_length(V v) {
  return ::sqrt(dot(v, v));
}

template <class V>
auto length(V v) {
  const auto scale = __safe_scale(v);
  return fast_length(v * scale) / scale;
}

template <class V>
V fast_normalize(V v) {
  const auto squares = dot(v, v);
  return squares == 0 ? v : v * ::rsqrt(squares);
}

template <class V>
V normalize(V v) {
  return fast_normalize(v * __safe_scale(v));
}

template <class A, class B>
auto distance(A a, B b) {
  return length(a - b);
}

template <class A, class B>
auto fast_distance(A a, B b) {
  return fast_length(a - b);
}
