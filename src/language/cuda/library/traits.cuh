// What the other parts of the library need to know of a type.

template <bool Condition, class Yes, class No>
struct __either {
  using type = Yes;
};
template <class Yes, class No>
struct __either<false, Yes, No> {
  using type = No;
};
template <bool Condition, class Yes, class No>
using __if = typename __either<Condition, Yes, No>::type;

template <int Bytes>
using __signed_of =
    __if<Bytes == 1, signed char, __if<Bytes == 2, short, __if<Bytes == 4, int, long>>>;
template <int Bytes>
using __unsigned_of =
    __if<Bytes == 1, uchar, __if<Bytes == 2, ushort, __if<Bytes == 4, uint, ulong>>>;
template <class T>
constexpr int __bits = sizeof(T) * 8;
template <class T>
constexpr bool __is_real = T(0.5) != T(0);
template <class T>
constexpr bool __has_sign = T(-1) < T(0);
template <class T>
constexpr T __highest = T(__unsigned_of<sizeof(T)>(-1) >> __has_sign<T>);
template <class T>
constexpr T __lowest = __has_sign<T> ? T(~__highest<T>) : T(0);

// A scalar counts as a vector of one lane.
template <class T>
struct __shape {
  using element = T;
  static constexpr int lanes = 1;
};
template <class T, int N>
struct __shape<__vector<T, N>> {
  using element = T;
  static constexpr int lanes = N;
};
template <class V>
using __element = typename __shape<V>::element;

template <class V>
__element<V>& __lane(V& value, int index) {
  if constexpr (__shape<V>::lanes == 1) {
    return value;
  } else {
    return value.at[index];
  }
}

#define __EACH_LANE(V) _Pragma("unroll") for (int i = 0; i < __shape<V>::lanes; ++i)
