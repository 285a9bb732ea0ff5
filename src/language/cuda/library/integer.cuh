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

template <class T>
__unsigned<T> __gap(T a, T b) {
  return a > b ? __unsigned<T>(a) - __unsigned<T>(b) : __unsigned<T>(b) - __unsigned<T>(a);
}

template <class T>
T __high_half(T a, T b) {
  return T(__product<T>(a) * b >> __bits<T>);
}

template <class T>
T __rotate(T value, int count) {
  const __unsigned<T> bits = value;
  return T(bits << (count & (__bits<T> - 1)) | bits >> (-count & (__bits<T> - 1)));
}

template <class T>
T __leading_zeros(T value) {
  const __unsigned<T> bits = value;
  return sizeof(T) == 8 ? __clzll(bits) : __clz(bits) - (32 - __bits<T>);
}

__ANY(abs, (T x), __gap(x, T(0)))
__ANY(abs_diff, (T a, T b), __gap(a, b))
__ANY(add_sat, (T a, T b), __saturate<T>(__sum<T>(a) + __sum<T>(b)))
__ANY(sub_sat, (T a, T b), __saturate<T>(__sum<T>(a) - __sum<T>(b)))
__ANY(mad_sat, (T a, T b, T c), __saturate<T>(__product<T>(a) * b + c))
__ANY(hadd, (T a, T b), T((a >> 1) + (b >> 1) + (a & b & 1)))
__ANY(rhadd, (T a, T b), T((a >> 1) + (b >> 1) + ((a | b) & 1)))
__ANY(mul_hi, (T a, T b), __high_half(a, b))
__ANY(mad_hi, (T a, T b, T c), T(__unsigned<T>(__high_half(a, b)) + __unsigned<T>(c)))
__ANY(mul24, (T a, T b), T(uint(a) * uint(b)))
__ANY(mad24, (T a, T b, T c), T(uint(a) * uint(b) + uint(c)))
__ANY(rotate, (T value, T count), __rotate(value, int(count & 63)))
__ANY(clz, (T x), __leading_zeros(x))
__ANY(popcount, (T x), T(sizeof(T) == 8 ? __popcll(x) : __popc(__unsigned<T>(x))))

template <class High, class Low>
auto upsample(High high, Low low) {
  using T = __element<High>;
  using Wide = __if<__has_sign<T>, __signed_of<2 * sizeof(T)>, __unsigned_of<2 * sizeof(T)>>;
  return __map([](T a, __unsigned<T> b) { return Wide(ulong(a) << __bits<T> | b); }, high, low);
}
