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

#if __STOKER_CUDA_CPP
#define __STOKER_ADD_FLOAT(space, ptx_space, Address, constraint) \
  __STOKER_ATOMIC(add, space, float) { return __stoker_add_float(at, value); }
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
#define __STOKER_WIDE(space, T) __STOKER_REFUSE(space, T, "this device has no 64-bit atomics")
#endif

// Without an overload of its own, a pointer to another type would be taken for one to float.
#define __STOKER_UNAVAILABLE(name, space, T, why) \
  __STOKER_ATOMIC(name, space, T) __attribute__((unavailable(why)));
#define __STOKER_REFUSE(space, T, why)     \
  __STOKER_UNAVAILABLE(add, space, T, why) \
  __STOKER_UNAVAILABLE(min, space, T, why) \
  __STOKER_UNAVAILABLE(max, space, T, why)

#ifdef cl_khr_fp64
#define __STOKER_REFUSE_DOUBLE(space) \
  __STOKER_REFUSE(space, double, "it takes float, long or ulong")
#else
#define __STOKER_REFUSE_DOUBLE(space)
#endif

#define __STOKER_ATOMICS(space, ptx_space, Address, constraint)                   \
  __STOKER_ADD_FLOAT(space, ptx_space, Address, constraint)                       \
  __STOKER_BY_EXCHANGE(min, space, float, uint, atomic_cmpxchg, fmin(old, value)) \
  __STOKER_BY_EXCHANGE(max, space, float, uint, atomic_cmpxchg, fmax(old, value)) \
  __STOKER_WIDE(space, long)                                                      \
  __STOKER_WIDE(space, ulong)                                                     \
  __STOKER_REFUSE(space, int, "use OpenCL's own atomics for int")                 \
  __STOKER_REFUSE(space, uint, "use OpenCL's own atomics for uint")               \
  __STOKER_REFUSE_DOUBLE(space)

__STOKER_ATOMICS(global, "global", ulong, "l")
__STOKER_ATOMICS(local, "shared", uint, "r")
