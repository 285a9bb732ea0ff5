// The relational functions, and shuffles.

#define __TEST(name, parameters, ...) \
  template <class T>                  \
  bool name parameters {              \
    return __VA_ARGS__;               \
  }

__TEST(isequal, (T a, T b), a == b)
__TEST(isnotequal, (T a, T b), a != b)
__TEST(isgreater, (T a, T b), a > b)
__TEST(isgreaterequal, (T a, T b), a >= b)
__TEST(isless, (T a, T b), a < b)
__TEST(islessequal, (T a, T b), a <= b)
__TEST(islessgreater, (T a, T b), (a < b) || (a > b))
__TEST(isordered, (T a, T b), a == a && b == b)
__TEST(isunordered, (T a, T b), a != a || b != b)
__TEST(isfinite, (T x), ::isfinite(x))
__TEST(isinf, (T x), ::isinf(x))
__TEST(isnan, (T x), ::isnan(x))
__TEST(isnormal, (T x), ::isfinite(x) && ::fabs(x) >= T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022))
__TEST(signbit, (T x), as_type<__signed_of<sizeof(T)>>(x) < 0)

template <class V>
bool any(V v) {
  bool found = false;
  __EACH_LANE(V) found |= __lane(v, i) < 0;
  return found;
}

template <class V>
bool all(V v) {
  bool holds = true;
  __EACH_LANE(V) holds &= __lane(v, i) < 0;
  return holds;
}

template <class T, class C>
T select(T no, T yes, C condition) {
  return condition != 0 ? yes : no;
}

// A vector's lane chooses by its top bit.
template <class T, class C>
T select_lane(T no, T yes, C condition) {
  return __signed_of<sizeof(C)>(condition) < 0 ? yes : no;
}

template <class T>
T bitselect(T no, T yes, T mask) {
  using Bits = __unsigned_of<sizeof(T)>;
  const Bits ones = as_type<Bits>(mask);
  return as_type<T>(Bits((as_type<Bits>(no) & ~ones) | (as_type<Bits>(yes) & ones)));
}

template <class T, int N, class Mask>
auto shuffle2(__vector<T, N> a, __vector<T, N> b, Mask mask) {
  __vector<T, __shape<Mask>::lanes> result{};
  __EACH_LANE(Mask) result.at[i] = (mask.at[i] & N ? b : a).at[mask.at[i] % N];
  return result;
}

template <class V, class Mask>
auto shuffle(V v, Mask mask) {
  return shuffle2(v, v, mask);
}
