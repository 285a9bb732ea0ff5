// The integer functions.

template <class T>
using __unsigned = __unsigned_of<sizeof(T)>;
// Holds any product of two Ts.
template <class T>
using __product = __if<sizeof(T) == 8, __if<__has_sign<T>, __int128, unsigned __int128>,
                       __if<__has_sign<T>, long, ulong>>;
// Holds any sum or difference of two Ts.
template <class T>
using __sum = __if<sizeof(T) == 8, __int128, long>;

template <class T, class Wide>
T __saturate(Wide value) {
  return value < Wide(__lowest<T>)    ? __lowest<T>
         : value > Wide(__highest<T>) ? __highest<T>
                                      : T(value);
}

#define __INTEGER(name, parameters, ...) \
  template <class T>                     \
  auto name parameters {                 \
    return __VA_ARGS__;                  \
  }

__INTEGER(abs_diff, (T a, T b), __unsigned<T>(a > b ? __unsigned<T>(a) - b : __unsigned<T>(b) - a))
__INTEGER(abs, (T x), abs_diff(x, T(0)))
__INTEGER(add_sat, (T a, T b), __saturate<T>(__sum<T>(a) + __sum<T>(b)))
__INTEGER(sub_sat, (T a, T b), __saturate<T>(__sum<T>(a) - __sum<T>(b)))
__INTEGER(mad_sat, (T a, T b, T c), __saturate<T>(__product<T>(a) * b + c))
__INTEGER(hadd, (T a, T b), (a >> 1) + (b >> 1) + (a & b & 1))
__INTEGER(rhadd, (T a, T b), (a >> 1) + (b >> 1) + ((a | b) & 1))
__INTEGER(mul_hi, (T a, T b), T(__product<T>(a) * b >> __bits<T>))
__INTEGER(mad_hi, (T a, T b, T c), __unsigned<T>(mul_hi(a, b)) + __unsigned<T>(c))
__INTEGER(mul24, (T a, T b), uint(a) * uint(b))
__INTEGER(mad24, (T a, T b, T c), uint(a) * uint(b) + uint(c))
__INTEGER(popcount, (T x), sizeof(T) == 8 ? __popcll(x) : __popc(__unsigned<T>(x)))
__INTEGER(clz, (T x), sizeof(T) == 8 ? __clzll(x) : __clz(__unsigned<T>(x)) - (32 - __bits<T>))
__INTEGER(upsample, (T high, __unsigned<T> low), ulong(high) << __bits<T> | low)

template <class T>
T rotate(T value, T by) {
  const __unsigned<T> bits = value;
  const int count = by & (__bits<T> - 1);
  return T(bits << count | bits >> (-count & (__bits<T> - 1)));
}
