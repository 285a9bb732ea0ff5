// Vector types, their operators and swizzles, and the means to apply a function to each lane.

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
using __signed_of = __if<Bytes == 1, __char, __if<Bytes == 2, short, __if<Bytes == 4, int, long>>>;
template <int Bytes>
using __unsigned_of =
    __if<Bytes == 1, uchar, __if<Bytes == 2, ushort, __if<Bytes == 4, uint, ulong>>>;
template <class T>
constexpr bool __is_real = T(0.5) != T(0);
template <class T>
constexpr bool __has_sign = T(-1) < T(0);
template <class T>
constexpr T __highest = T(__unsigned_of<sizeof(T)>(-1) >> __has_sign<T>);
template <class T>
constexpr T __lowest = __has_sign<T> ? T(~__highest<T>) : T(0);

template <class T, int N>
struct __vector;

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
template <class T>
struct __shape<T&> : __shape<T> {};
template <class T>
struct __shape<const T> : __shape<T> {};

template <class T>
using __element = typename __shape<T>::element;
template <class T>
constexpr bool __is_vector = __shape<T>::lanes > 1;
template <class T, int N>
using __lanes_of = __if<N == 1, T, __vector<T, N>>;

// Where the operand is a type, the rewriter makes it a value.
#define vec_step(...) (sizeof(__VA_ARGS__) / sizeof(__element<decltype(__VA_ARGS__)>))

template <class T>
constexpr auto __lane(const T& value, int index) {
  if constexpr (__is_vector<T>) {
    return value.__at[index];
  } else {
    return value;
  }
}

template <class... A>
constexpr int __widest() {
  int lanes = 1;
  ((lanes = __shape<A>::lanes > lanes ? __shape<A>::lanes : lanes), ...);
  return lanes;
}

// Applies `function` lane by lane. A scalar among vectors is the same in every lane.
template <class Function, class... A>
auto __map(Function function, const A&... operands) {
  constexpr int N = __widest<A...>();
  if constexpr (N == 1) {
    return function(operands...);
  } else {
    __vector<decltype(function(__lane(operands, 0)...)), N> result;
#pragma unroll
    for (int i = 0; i < N; ++i) result.__at[i] = function(__lane(operands, i)...);
    return result;
  }
}

// In a swizzle these stand for half of the lanes.
enum { __lo = -1, __hi = -2, __even = -3, __odd = -4 };

template <int N, int... Picks>
struct __swizzle {
  static constexpr int half = (N + 1) / 2;
  static constexpr int lanes = ((Picks < 0) && ...) ? half : sizeof...(Picks);
  static_assert(((Picks < N) && ...), "this swizzle names a lane that the vector lacks");

  static constexpr int lane(int i) {
    const int picks[] = {Picks...};
    if (picks[0] >= 0) return picks[i];
    return picks[0] == __lo ? i : picks[0] == __hi ? half + i : 2 * i + (picks[0] == __odd);
  }
};

#define __EACH_ARITHMETIC(apply) \
  apply(+) apply(-) apply(*) apply(/) apply(%) apply(&) apply(|) apply(^)

// A swizzle that is assigned to.
template <class T, int N>
struct __lane_references {
  using Value = __lanes_of<T, N>;
  T* at[N + N % 2];

  template <int... Picks>
  auto __write() const {
    using Swizzle = __swizzle<N, Picks...>;
    __lane_references<T, Swizzle::lanes> picked;
#pragma unroll
    for (int i = 0; i < Swizzle::lanes; ++i) picked.at[i] = at[Swizzle::lane(i)];
    return picked;
  }

  Value get() const {
    __vector<T, N + N % 2> wide;
#pragma unroll
    for (int i = 0; i < N; ++i) wide.__at[i] = *at[i];
    if constexpr (N == 1) {
      return wide.x;
    } else if constexpr (N == 3) {
      return {wide.x, wide.y, wide.z};
    } else {
      return wide;
    }
  }

  Value operator=(Value value) const {
#pragma unroll
    for (int i = 0; i < N; ++i) *at[i] = __lane(value, i);
    return value;
  }

#define __ASSIGN(op)                \
  template <class B>                \
  Value operator op##=(B b) const { \
    return *this = get() op b;      \
  }
  __EACH_ARITHMETIC(__ASSIGN)
  __ASSIGN(<<)
  __ASSIGN(>>)
#undef __ASSIGN
  template <class B>
  Value operator<<=(__shift_operand<B> b) const {
    return *this = get() << __shift{} << b.value;
  }
  template <class B>
  Value operator>>=(__shift_operand<B> b) const {
    return *this = get() >> __shift{} >> b.value;
  }
};

// Three lanes take the room of four.
template <class T, int Room>
struct __storage;

#define __STORAGE(Room, letters, ...)                   \
  template <class T>                                    \
  struct alignas(sizeof(T) * Room) __storage<T, Room> { \
    union {                                             \
      T __at[Room];                                     \
      struct {                                          \
        T letters;                                      \
      };                                                \
      struct {                                          \
        T __VA_ARGS__;                                  \
      };                                                \
    };                                                  \
  };
#define __XY x, y
#define __XYZW x, y, z, w
__STORAGE(2, __XY, s0, s1)
__STORAGE(4, __XYZW, s0, s1, s2, s3)
__STORAGE(8, __XYZW, s0, s1, s2, s3, s4, s5, s6, s7)
__STORAGE(16, __XYZW, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, sa, sb, sc, sd, se, sf)

template <class T, int N>
struct __vector : __storage<T, N + N % 2> {
  using Storage = __storage<T, N + N % 2>;
  using Mask = __vector<__signed_of<sizeof(T)>, N>;

  __vector() = default;

  template <class S, class = decltype(T(S()))>
  constexpr __vector(S scalar) : Storage{} {
#pragma unroll
    for (int i = 0; i < N; ++i) this->__at[i] = T(scalar);
  }

  template <class A, class B, class... Rest>
  constexpr __vector(A a, B b, Rest... rest) : Storage{} {
    static_assert(((__shape<A>::lanes + __shape<B>::lanes) + ... + __shape<Rest>::lanes) == N,
                  "this vector literal has the wrong number of components");
    int next = __place(__place(0, a), b);
    ((next = __place(next, rest)), ...);
  }

  // C++ has no copies to or from a volatile class. As templates, these leave the others trivial.
  template <class = void>
  __vector(const volatile __vector& other) {
#pragma unroll
    for (int i = 0; i < N; ++i) this->__at[i] = other.__at[i];
  }
  template <class = void>
  __vector operator=(__vector other) volatile {
#pragma unroll
    for (int i = 0; i < N; ++i) this->__at[i] = other.__at[i];
    return other;
  }

  template <class Part>
  constexpr int __place(int first, Part part) {
#pragma unroll
    for (int i = 0; i < __shape<Part>::lanes; ++i) this->__at[first + i] = T(__lane(part, i));
    return first + __shape<Part>::lanes;
  }

  T& operator[](int i) { return this->__at[i]; }
  T operator[](int i) const { return this->__at[i]; }

  // The result is const, so that a write which the rewriter missed fails to compile.
  template <int... Picks>
  const __lanes_of<T, __swizzle<N, Picks...>::lanes> __read() const {
    return const_cast<__vector*>(this)->__write<Picks...>().get();
  }

  template <int... Picks>
  auto __write() {
    __lane_references<T, N> all;
#pragma unroll
    for (int i = 0; i < N + N % 2; ++i) all.at[i] = &this->__at[i];
    return all.template __write<Picks...>();
  }

#define __LANEWISE(Result, expression)                                         \
  Result result{};                                                             \
  _Pragma("unroll") for (int i = 0; i < N; ++i) result.__at[i] = (expression); \
  return result;
#define __BINARY(op, right)                                       \
  friend constexpr __vector operator op(__vector a, __vector b) { \
    __LANEWISE(__vector, a.__at[i] op(right))                     \
  }                                                               \
  friend __vector& operator op##=(__vector& a, __vector b) { return a = a op b; }
#define __ARITHMETIC(op) __BINARY(op, b.__at[i])
#define __COMPARISON(op) \
  friend Mask operator op(__vector a, __vector b) { __LANEWISE(Mask, -(a.__at[i] op b.__at[i])) }
#define __UNARY(op) \
  constexpr __vector operator op() const { __LANEWISE(__vector, op this->__at[i]) }
#define __STEP(op, change)                              \
  __vector& operator op() { return *this change T(1); } \
  __vector operator op(int) {                           \
    const __vector old = *this;                         \
    *this change T(1);                                  \
    return old;                                         \
  }

  // clang-format off
  __EACH_ARITHMETIC(__ARITHMETIC)
  __BINARY(<<, b.__at[i] & (__bits<T> - 1)) __BINARY(>>, b.__at[i] & (__bits<T> - 1))
  __COMPARISON(==) __COMPARISON(!=) __COMPARISON(<) __COMPARISON(<=) __COMPARISON(>)
  __COMPARISON(>=) __COMPARISON(&&) __COMPARISON(||)
  __UNARY(+) __UNARY(-) __UNARY(~)
  __STEP(++, +=) __STEP(--, -=)
  Mask operator!() const { return *this == T(0); }
  // clang-format on
};

#define __VECTORS(name, T)        \
  using name##2 = __vector<T, 2>; \
  using name##3 = __vector<T, 3>; \
  using name##4 = __vector<T, 4>; \
  using name##8 = __vector<T, 8>; \
  using name##16 = __vector<T, 16>;
__VECTORS(char, __char)
__VECTORS(uchar, uchar)
__VECTORS(short, short)
__VECTORS(ushort, ushort)
__VECTORS(int, int)
__VECTORS(uint, uint)
__VECTORS(long, long)
__VECTORS(ulong, ulong)
__VECTORS(float, float)
__VECTORS(double, double)

// The element type in which a built-in computes: a vector's, or else the scalars' common type.
template <class A, class... Rest>
auto __common(A a, Rest... rest) {
  if constexpr (__is_vector<A> || sizeof...(Rest) == 0) {
    return __element<A>();
  } else if constexpr (__widest<Rest...>() > 1) {
    return __common(rest...);
  } else {
    return true ? a : __common(rest...);
  }
}

template <class T>
bool __top_bit(T value) {
  return __signed_of<sizeof(T)>(value) < 0;
}

// `condition ? yes() : no()`. A vector chooses lane by lane, by each lane's top bit.
template <class C, class Yes, class No>
auto __choose(C condition, Yes yes, No no) {
  if constexpr (__is_vector<C>) {
    using T = decltype(__common(yes(), no()));
    return __map([](auto c, T a, T b) { return __top_bit(c) ? a : b; }, condition, yes(), no());
  } else {
    return condition ? yes() : no();
  }
}

template <class To, class From>
To __as(From from) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs two types of one size");
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// These define a built-in for scalars and vectors from one lane's expression, in type T.
#define __GENERIC(name, Type, parameters, ...)                        \
  template <class... A>                                               \
  auto name(A... operands) {                                          \
    using Common = decltype(__common(operands...));                   \
    using T = Type;                                                   \
    return __map([] parameters { return __VA_ARGS__; }, operands...); \
  }
#define __ANY(name, parameters, ...) __GENERIC(name, Common, parameters, __VA_ARGS__)
template <class T>
using __real = __if<__is_real<T>, T, float>;
#define __REAL(name, parameters, ...) __GENERIC(name, __real<Common>, parameters, T(__VA_ARGS__))
