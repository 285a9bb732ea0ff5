// Atomics on float, long and ulong, and the sum of doubles, in global and local memory. Each
// returns the old value.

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

// NVIDIA's own addition of a float or a double. `ptx_type` and `held_in` name T and its register.
#if __STOKER_CUDA_CPP
#define __STOKER_NVIDIA_ADD(T, ptx_type, held_in, space, ptx_space, Address, constraint) \
  __STOKER_ATOMIC(add, space, T) { return __stoker_add_float(at, value); }
#else
#define __STOKER_NVIDIA_ADD(T, ptx_type, held_in, space, ptx_space, Address, constraint) \
  __STOKER_ATOMIC(add, space, T) {                                                       \
    T old;                                                                               \
    asm volatile("atom." ptx_space ".add." ptx_type " %0, [%1], %2;"                     \
                 : "=" held_in(old)                                                      \
                 : constraint((Address)(size_t)at), held_in(value)                       \
                 : "memory");                                                            \
    return old;                                                                          \
  }
#endif

#if __STOKER_CUDA_CPP || __STOKER_PTX
#define __STOKER_ADD_FLOAT(...) __STOKER_NVIDIA_ADD(float, "f32", "f", __VA_ARGS__)
#else
#define __STOKER_ADD_FLOAT(space, ...) \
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

// NVIDIA's GPUs have the instruction from sm_60.
#if !defined(cl_khr_int64_base_atomics)
#define __STOKER_ADD_DOUBLE(space, ...) \
  __STOKER_UNAVAILABLE(add, space, double, "this device has no 64-bit atomics")
#elif __STOKER_PTX >= 60
#define __STOKER_ADD_DOUBLE(...) __STOKER_NVIDIA_ADD(double, "f64", "d", __VA_ARGS__)
#else
#define __STOKER_ADD_DOUBLE(space, ...) \
  __STOKER_BY_EXCHANGE(add, space, double, ulong, atom_cmpxchg, old + value)
#endif

#ifdef cl_khr_fp64
#define __STOKER_DOUBLE(space, ...)                                         \
  __STOKER_ADD_DOUBLE(space, __VA_ARGS__)                                   \
  __STOKER_UNAVAILABLE(min, space, double, "it takes float, long or ulong") \
  __STOKER_UNAVAILABLE(max, space, double, "it takes float, long or ulong")
#else
#define __STOKER_DOUBLE(...)
#endif

#define __STOKER_ATOMICS(space, ptx_space, Address, constraint)                   \
  __STOKER_ADD_FLOAT(space, ptx_space, Address, constraint)                       \
  __STOKER_BY_EXCHANGE(min, space, float, uint, atomic_cmpxchg, fmin(old, value)) \
  __STOKER_BY_EXCHANGE(max, space, float, uint, atomic_cmpxchg, fmax(old, value)) \
  __STOKER_WIDE(space, long)                                                      \
  __STOKER_WIDE(space, ulong)                                                     \
  __STOKER_REFUSE(space, int, "use OpenCL's own atomics for int")                 \
  __STOKER_REFUSE(space, uint, "use OpenCL's own atomics for uint")               \
  __STOKER_DOUBLE(space, ptx_space, Address, constraint)

__STOKER_ATOMICS(global, "global", ulong, "l")
__STOKER_ATOMICS(local, "shared", uint, "r")
