// What every translated program needs. All of this library, and the program after it, stands in one
// namespace, so that its names hide CUDA's own. NVRTC makes each function a device function.
//
// A built-in is called by its OpenCL name, with arguments of exactly its parameters' types. Most
// are written for one lane, and one that is missing here is CUDA's function of that name. One that
// has a type in its OpenCL name takes its result's type and its rounding as template arguments.

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;

struct half {
  ushort bits;
};

template <class T, ulong N>
using __array = T[N];

// Three lanes take the room of four.
template <class T, int N>
struct alignas(sizeof(T) * (N + N % 2)) __vector {
  T at[N + N % 2];
};

enum __rounding { __usual, __rte, __rtz, __rtp, __rtn };

template <class To, __rounding = __usual, class From>
To as_type(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// A graph may start a kernel while the one before it still runs. Otherwise this does nothing.
inline void __wait_for_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

inline void __clear(void* place, ulong bytes) { memset(place, 0, bytes); }

template <class T>
void __copy(T* to, const T* from) {
  memcpy(to, from, sizeof(T));
}

// These move a value that is volatile, or less aligned than its type, one word at a time.
template <class T, class Word, bool Volatile>
T __load(const void* place) {
  struct {
    Word at[sizeof(T) / sizeof(Word)];
  } words;
  for (ulong i = 0; i < sizeof(T) / sizeof(Word); ++i)
    words.at[i] = Volatile ? +((const volatile Word*)place)[i] : +((const Word*)place)[i];
  return as_type<T>(words);
}

template <class T, class Word, bool Volatile>
T __store(void* place, T value) {
  Word words[sizeof(T) / sizeof(Word)];
  memcpy(words, &value, sizeof value);
  for (ulong i = 0; i < sizeof(T) / sizeof(Word); ++i) {
    if constexpr (Volatile) {
      ((volatile Word*)place)[i] = words[i];
    } else {
      ((Word*)place)[i] = words[i];
    }
  }
  return value;
}

template <class T>
T __store_volatile(volatile T* place, T value) {
  *place = value;
  return value;
}

inline uint __axis(uint d, uint x, uint y, uint z, uint otherwise) {
  return d == 0 ? x : d == 1 ? y : d == 2 ? z : otherwise;
}
inline size_t get_local_id(uint d) { return __axis(d, threadIdx.x, threadIdx.y, threadIdx.z, 0); }
inline size_t get_local_size(uint d) { return __axis(d, blockDim.x, blockDim.y, blockDim.z, 1); }
inline size_t get_group_id(uint d) { return __axis(d, blockIdx.x, blockIdx.y, blockIdx.z, 0); }
// One piece of a launch has fewer than 2^32 items.
inline size_t get_global_id(uint d) {
  return uint(get_group_id(d)) * uint(get_local_size(d)) + uint(get_local_id(d));
}

inline void barrier(uint) { __syncthreads(); }
inline void mem_fence(uint flags) {
  constexpr uint global_fence = 2;
  (flags & global_fence) != 0 ? __threadfence() : __threadfence_block();
}
inline void read_mem_fence(uint flags) { mem_fence(flags); }
inline void write_mem_fence(uint flags) { mem_fence(flags); }

extern __shared__ __align__(128) char __dynamic_shared[];
inline uint __stoker_shared_address(const void* place) { return __cvta_generic_to_shared(place); }
