// The relational functions, and shuffles.

// True is 1 for scalars, and all ones in a vector's lane.
#define __TEST(name, parameters, ...)                                 \
  __GENERIC(name, __real<Common>, parameters,                         \
            __if<__widest<A...>() == 1, int, __signed_of<sizeof(T)>>( \
                (__VA_ARGS__) ? (__widest<A...>() == 1 ? 1 : -1) : 0))

__TEST(isequal, (T a, T b), a == b)
__TEST(isnotequal, (T a, T b), a != b)
__TEST(isgreater, (T a, T b), a > b)
__TEST(isgreaterequal, (T a, T b), a >= b)
__TEST(isless, (T a, T b), a < b)
__TEST(islessequal, (T a, T b), a <= b)
__TEST(islessgreater, (T a, T b), a<b || a> b)
__TEST(isordered, (T a, T b), a == a && b == b)
__TEST(isunordered, (T a, T b), a != a || b != b)
__TEST(isfinite, (T x), ::isfinite(x))
__TEST(isinf, (T x), ::isinf(x))
__TEST(isnan, (T x), ::isnan(x))
__TEST(isnormal, (T x), ::isfinite(x) && ::fabs(x) >= T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022))
__TEST(signbit, (T x), ::signbit(x))

template <class V>
int any(V v) {
  bool found = false;
#pragma unroll
  for (int i = 0; i < __shape<V>::lanes; ++i) found |= __top_bit(__lane(v, i));
  return found;
}

template <class V>
int all(V v) {
  return !any(V(~v));
}

template <class A, class B, class C>
auto select(A a, B b, C condition) {
  return __choose(
      condition, [&] { return b; }, [&] { return a; });
}

template <class T>
T __merge_bits(T a, T b, T mask) {
  using Bits = __unsigned_of<sizeof(T)>;
  return __as<T>(Bits((__as<Bits>(a) & ~__as<Bits>(mask)) | (__as<Bits>(b) & __as<Bits>(mask))));
}

__ANY(bitselect, (T a, T b, T mask), __merge_bits(a, b, mask))

template <class T, int N, class Mask>
auto shuffle(__vector<T, N> v, Mask mask) {
  return __map([&](auto lane) { return v.__at[lane % N]; }, mask);
}

template <class T, int N, class Mask>
auto shuffle2(__vector<T, N> a, __vector<T, N> b, Mask mask) {
  return __map([&](auto lane) { return (lane & N ? b : a).__at[lane % N]; }, mask);
}
