// Atomics on float, long and ulong, in global and local memory. Each returns the old value.

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

#define __STOKER_ATOMIC(name, space, T) \
  static inline __attribute__((overloadable)) T stoker_atomic_##name(volatile space T* at, T value)

// The first guess comes from an atomic too: a plain read would race with the other writers.
#define __STOKER_BY_EXCHANGE(name, space, T, Bits, exchange, combined)                  \
  __STOKER_ATOMIC(name, space, T) {                                                     \
    for (Bits guess = 0;;) {                                                            \
      const T old = as_##T(guess);                                                      \
      const Bits seen = exchange((volatile space Bits*)at, guess, as_##Bits(combined)); \
      if (seen == guess) return old;                                                    \
      guess = seen;                                                                     \
    }                                                                                   \
  }

#if __STOKER_CUDA
#define __STOKER_ADD_FLOAT(space, ptx_space, Address, constraint) \
  __STOKER_ATOMIC(add, space, float) { return atomicAdd((float*)at, value); }
#elif __STOKER_PTX
#define __STOKER_ADD_FLOAT(space, ptx_space, Address, constraint) \
  __STOKER_ATOMIC(add, space, float) {                            \
    float old;                                                    \
    asm volatile("atom." ptx_space ".add.f32 %0, [%1], %2;"       \
                 : "=f"(old)                                      \
                 : constraint((Address)(size_t)at), "f"(value)    \
                 : "memory");                                     \
    return old;                                                   \
  }
#else
#define __STOKER_ADD_FLOAT(space, ptx_space, Address, constraint) \
  __STOKER_BY_EXCHANGE(add, space, float, uint, atomic_cmpxchg, old + value)
#endif

#if defined(cl_khr_int64_extended_atomics)
#define __STOKER_WIDE(space, T)                                  \
  __STOKER_ATOMIC(add, space, T) { return atom_add(at, value); } \
  __STOKER_ATOMIC(min, space, T) { return atom_min(at, value); } \
  __STOKER_ATOMIC(max, space, T) { return atom_max(at, value); }
#elif defined(cl_khr_int64_base_atomics)
#define __STOKER_WIDE(space, T)                                             \
  __STOKER_ATOMIC(add, space, T) { return atom_add(at, value); }            \
  __STOKER_BY_EXCHANGE(min, space, T, ulong, atom_cmpxchg, min(old, value)) \
  __STOKER_BY_EXCHANGE(max, space, T, ulong, atom_cmpxchg, max(old, value))
#else
#define __STOKER_WIDE(space, T)
#endif

#define __STOKER_ATOMICS(space, ptx_space, Address, constraint)                   \
  __STOKER_ADD_FLOAT(space, ptx_space, Address, constraint)                       \
  __STOKER_BY_EXCHANGE(min, space, float, uint, atomic_cmpxchg, fmin(old, value)) \
  __STOKER_BY_EXCHANGE(max, space, float, uint, atomic_cmpxchg, fmax(old, value)) \
  __STOKER_WIDE(space, long)                                                      \
  __STOKER_WIDE(space, ulong)

__STOKER_ATOMICS(global, "global", ulong, "l")
// CUDA's pointers have no address space, so one overload serves both.
#if !__STOKER_CUDA
__STOKER_ATOMICS(local, "shared", uint, "r")
#endif
