// The atomics of OpenCL C 1.2, and their 1.0 spellings, which also take 64 bits.

// CUDA spells its 64-bit types `long long`, and has signed ones only for minimum and maximum.
template <class T>
using __word = __if<sizeof(T) == 8, unsigned long long, T>;
template <class T>
using __ordered_word = __if<sizeof(T) == 8 && __has_sign<T>, long long, __word<T>>;

#define __ATOMIC(name, function, Word, sign)                  \
  template <class T, class V>                                 \
  T name(volatile T* at, V value) {                           \
    return T(function((Word<T>*)at, sign Word<T>(T(value)))); \
  }
#define __BY_ONE(name, step)                              \
  template <class T>                                      \
  T name(volatile T* at) {                                \
    return T(atomicAdd((__word<T>*)at, __word<T>(step))); \
  }
#define __EXCHANGE_IF(name)                                                           \
  template <class T, class E, class V>                                                \
  T name(volatile T* at, E expected, V value) {                                       \
    return T(atomicCAS((__word<T>*)at, __word<T>(T(expected)), __word<T>(T(value)))); \
  }

__ATOMIC(atomic_add, atomicAdd, __word, +)
__ATOMIC(atomic_sub, atomicAdd, __word, -)
__ATOMIC(atomic_xchg, atomicExch, __word, +)
__ATOMIC(atomic_and, atomicAnd, __word, +)
__ATOMIC(atomic_or, atomicOr, __word, +)
__ATOMIC(atomic_xor, atomicXor, __word, +)
__ATOMIC(atomic_min, atomicMin, __ordered_word, +)
__ATOMIC(atomic_max, atomicMax, __ordered_word, +)
__BY_ONE(atomic_inc, 1)
__BY_ONE(atomic_dec, -1)
__EXCHANGE_IF(atomic_cmpxchg)
__ATOMIC(atom_add, atomicAdd, __word, +)
__ATOMIC(atom_sub, atomicAdd, __word, -)
__ATOMIC(atom_xchg, atomicExch, __word, +)
__ATOMIC(atom_and, atomicAnd, __word, +)
__ATOMIC(atom_or, atomicOr, __word, +)
__ATOMIC(atom_xor, atomicXor, __word, +)
__ATOMIC(atom_min, atomicMin, __ordered_word, +)
__ATOMIC(atom_max, atomicMax, __ordered_word, +)
__BY_ONE(atom_inc, 1)
__BY_ONE(atom_dec, -1)
__EXCHANGE_IF(atom_cmpxchg)
