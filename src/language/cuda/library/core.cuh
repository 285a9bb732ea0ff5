// What every translated program needs. All of this library, and the program after it, stands in one
// namespace, so that its names hide CUDA's own. NVRTC makes each function a device function.

using __char = signed char;
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using ptrdiff_t = long;
using intptr_t = long;
using uintptr_t = ulong;
using cl_mem_fence_flags = uint;
using event_t = int;

#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define HUGE_VALF INFINITY
#define HUGE_VAL double(INFINITY)
#define NAN __builtin_bit_cast(float, 0x7fffffff)
#define FP_ILOGB0 (-2147483647 - 1)
#define FP_ILOGBNAN (-2147483647 - 1)
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define __EXACT_TYPE decltype(auto)

template <class T>
struct __without_reference {
  using type = T;
};
template <class T>
struct __without_reference<T&> {
  using type = T;
};
#define __TYPE_OF(...) __without_reference<decltype(__VA_ARGS__)>::type

struct half {
  ushort bits;
};

inline uint __axis(uint d, uint x, uint y, uint z, uint otherwise) {
  return d == 0 ? x : d == 1 ? y : d == 2 ? z : otherwise;
}
inline size_t get_local_id(uint d) { return __axis(d, threadIdx.x, threadIdx.y, threadIdx.z, 0); }
inline size_t get_local_size(uint d) { return __axis(d, blockDim.x, blockDim.y, blockDim.z, 1); }
inline size_t get_group_id(uint d) { return __axis(d, blockIdx.x, blockIdx.y, blockIdx.z, 0); }
inline size_t get_global_offset(uint) { return 0; }
// One piece of a launch has fewer than 2^32 items.
inline size_t get_global_id(uint d) {
  return uint(get_group_id(d)) * uint(get_local_size(d)) + uint(get_local_id(d));
}

inline void barrier(uint) { __syncthreads(); }
inline void mem_fence(uint flags) {
  flags& CLK_GLOBAL_MEM_FENCE ? __threadfence() : __threadfence_block();
}
inline void read_mem_fence(uint flags) { mem_fence(flags); }
inline void write_mem_fence(uint flags) { mem_fence(flags); }

// Stands for `void*`, which C converts to any pointer without a cast.
struct __void_pointer {
  void* address;

  __void_pointer() = default;
  __void_pointer(const volatile void* from) : address(const_cast<void*>(from)) {}
  template <class T>
  operator T*() const {
    return static_cast<T*>(address);
  }
  explicit operator bool() const { return address != nullptr; }
  explicit operator ulong() const { return ulong(address); }
  bool operator==(const volatile void* other) const { return address == other; }
};

// The host passes a local pointer as an offset into the group's dynamic shared memory.
extern __shared__ __align__(128) char __dynamic_shared[];
inline __void_pointer __local_memory(__void_pointer offset) {
  return __dynamic_shared + ulong(offset);
}

// `a << b` is written `a << __shift{} << b`, and `a <<= b` is written `a <<= __shift{} = b`.
template <class T>
struct __shift_operand {
  T value;
};
struct __shift {
  template <class B>
  constexpr __shift_operand<B> operator=(B count) const {
    return {count};
  }
};
template <class T>
constexpr int __bits = sizeof(T) * 8;

// A vector takes its counts modulo the width by itself.
template <class A, class B>
constexpr auto __count(B count) {
  if constexpr (__is_class(A)) {
    return count;
  } else {
    return int(count) & (__bits<decltype(+A())> - 1);
  }
}

#define __SHIFT(op)                                        \
  template <class A>                                       \
  constexpr __shift_operand<A> operator op(A a, __shift) { \
    return {a};                                            \
  }                                                        \
  template <class A, class B>                              \
  constexpr auto operator op(__shift_operand<A> a, B b) {  \
    return a.value op __count<A>(b);                       \
  }                                                        \
  template <class A, class B>                              \
  A operator op##=(A& a, __shift_operand<B> b) {           \
    return a op## = __count<A>(b.value);                   \
  }
__SHIFT(<<)
__SHIFT(>>)
