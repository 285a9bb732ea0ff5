// The common and geometric functions.

template <class T>
T min(T a, T b) {
  if constexpr (__is_real<T>) {
    return ::fmin(a, b);
  } else {
    return b < a ? b : a;
  }
}

template <class T>
T max(T a, T b) {
  if constexpr (__is_real<T>) {
    return ::fmax(a, b);
  } else {
    return a < b ? b : a;
  }
}

template <class T>
T clamp(T x, T low, T high) {
  return min(max(x, low), high);
}

template <class T>
T degrees(T x) {
  return x * T(57.295779513082323);
}

template <class T>
T radians(T x) {
  return x * T(0.017453292519943295);
}

template <class T>
T mix(T x, T y, T a) {
  return x + (y - x) * a;
}

template <class T>
T step(T edge, T x) {
  return x < edge ? 0 : 1;
}

template <class T>
T smoothstep(T low, T high, T x) {
  const T t = clamp((x - low) / (high - low), T(0), T(1));
  return t * t * (3 - 2 * t);
}

template <class T>
T sign(T x) {
  return x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? x : T(0);
}

template <class V>
__element<V> dot(V a, V b) {
  __element<V> sum = __lane(a, 0) * __lane(b, 0);
  __EACH_LANE(V) if (i != 0) sum += __lane(a, i) * __lane(b, i);
  return sum;
}

template <class V>
V cross(V a, V b) {
  static_assert(__shape<V>::lanes == 3 || __shape<V>::lanes == 4, "cross takes 3 or 4 lanes");
  return {{a.at[1] * b.at[2] - a.at[2] * b.at[1], a.at[2] * b.at[0] - a.at[0] * b.at[2],
           a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

template <class V>
V __scaled(V v, __element<V> factor) {
  __EACH_LANE(V) __lane(v, i) *= factor;
  return v;
}

template <class V>
V __difference(V a, V b) {
  __EACH_LANE(V) __lane(a, i) -= __lane(b, i);
  return a;
}

// A power of two that keeps the sum of squares from overflowing or vanishing.
template <class V>
__element<V> __safe_scale(V v) {
  using T = __element<V>;
  const T big = sizeof(T) == 4 ? T(0x1p86) : T(0x1p600);
  const T squares = dot(v, v);
  return squares > big ? 1 / big : squares < 1 / big ? big : T(1);
}

template <class V>
__element<V> fast_length(V v) {
  return ::sqrt(dot(v, v));
}

template <class V>
__element<V> length(V v) {
  const auto scale = __safe_scale(v);
  return fast_length(__scaled(v, scale)) / scale;
}

template <class V>
V fast_normalize(V v) {
  const auto squares = dot(v, v);
  return squares == 0 ? v : __scaled(v, ::rsqrt(squares));
}

// Beside an infinite lane, which counts as 1, every finite lane counts as 0.
template <class V>
V normalize(V v) {
  using T = __element<V>;
  v = __scaled(v, __safe_scale(v));
  if (::isinf(dot(v, v))) {
    __EACH_LANE(V) __lane(v, i) = ::copysign(T(::isinf(__lane(v, i)) ? 1 : 0), __lane(v, i));
  }
  return fast_normalize(v);
}

template <class V>
__element<V> distance(V a, V b) {
  return length(__difference(a, b));
}

template <class V>
__element<V> fast_distance(V a, V b) {
  return fast_length(__difference(a, b));
}
