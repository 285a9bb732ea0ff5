// convert_type, with saturation and rounding modes.

// Picks one of three CUDA intrinsics whose names end in their rounding.
#define __ROUNDED(intrinsic, x) \
  (Mode == __rtz ? intrinsic##_rz(x) : Mode == __rtp ? intrinsic##_ru(x) : intrinsic##_rd(x))

template <__rounding Mode, class T>
T __whole(T x) {
  if constexpr (!__is_real<T> || Mode == __usual || Mode == __rtz) {
    return x;
  } else {
    return Mode == __rte ? ::rint(x) : Mode == __rtp ? ::ceil(x) : ::floor(x);
  }
}

template <class To, __rounding Mode, class From>
To convert(From x) {
  constexpr bool exact = __is_real<From> ? sizeof(From) <= sizeof(To) : sizeof(From) < sizeof(To);
  if constexpr (!__is_real<To>) {
    return To(__whole<Mode>(x));
  } else if constexpr (exact || Mode == __usual || Mode == __rte) {
    return To(x);
  } else if constexpr (__is_real<From>) {
    return __ROUNDED(__double2float, x);
  } else if constexpr (sizeof(To) == 4) {
    return __has_sign<From> ? __ROUNDED(__ll2float, x) : __ROUNDED(__ull2float, x);
  } else {
    return __has_sign<From> ? __ROUNDED(__ll2double, x) : __ROUNDED(__ull2double, x);
  }
}

template <class To, __rounding Mode, class From>
To convert_sat(From x) {
  static_assert(!__is_real<To>, "only a conversion to an integer can saturate");
  if constexpr (__is_real<From>) {
    x = __whole<Mode>(x);
    if (x != x) return 0;
    if (x <= From(__lowest<To>)) return __lowest<To>;
    if (x >= From(__highest<To>)) return __highest<To>;
  } else {
    if (x < From(0)) return long(x) < long(__lowest<To>) ? __lowest<To> : To(x);
    if (ulong(x) > ulong(__highest<To>)) return __highest<To>;
  }
  return To(x);
}
