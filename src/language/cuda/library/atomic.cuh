// The atomics of OpenCL C 1.2. Their 1.0 spellings, which also take 64 bits, come here too.

// CUDA spells its 64-bit types `long long`, and has signed ones only for minimum and maximum.
template <class T>
using __word = __if<sizeof(T) == 8, unsigned long long, T>;
template <class T>
using __ordered_word = __if<sizeof(T) == 8 && __has_sign<T>, long long, __word<T>>;

#define __ATOMIC(name, function, Word)                \
  template <class T>                                  \
  T name(T* at, T value) {                            \
    return T(function((Word<T>*)at, Word<T>(value))); \
  }

__ATOMIC(atomic_add, atomicAdd, __word)
__ATOMIC(atomic_xchg, atomicExch, __word)
__ATOMIC(atomic_and, atomicAnd, __word)
__ATOMIC(atomic_or, atomicOr, __word)
__ATOMIC(atomic_xor, atomicXor, __word)
__ATOMIC(atomic_min, atomicMin, __ordered_word)
__ATOMIC(atomic_max, atomicMax, __ordered_word)

template <class T>
T __stoker_add_float(T* at, T value) {
  return atomicAdd(at, value);
}

template <class T>
T atomic_sub(T* at, T value) {
  return atomic_add(at, T(-__unsigned_of<sizeof(T)>(value)));
}

template <class T>
T atomic_inc(T* at) {
  return atomic_add(at, T(1));
}

template <class T>
T atomic_dec(T* at) {
  return atomic_add(at, T(-1));
}

template <class T>
T atomic_cmpxchg(T* at, T expected, T value) {
  return T(atomicCAS((__word<T>*)at, __word<T>(expected), __word<T>(value)));
}
