// Vector loads and stores, and copies by a whole group.

// The address need only be aligned for one element. Where it is aligned for the vector, one wide
// access does instead of N narrow ones.
template <class V, int N>
bool __whole_vector_fits(const void* address) {
  return N != 3 && __isGlobal(address) && ulong(address) % (sizeof(V) < 16 ? sizeof(V) : 16) == 0;
}

template <class V>
struct alignas(sizeof(V) < 16 ? sizeof(V) : 16) __wide_access {
  __element<V> at[sizeof(V) / sizeof(__element<V>)];
};

template <int N, class T>
__vector<T, N> __load(size_t offset, const T* from) {
  using V = __vector<T, N>;
  from += offset * N;
  if (__whole_vector_fits<V, N>(from))
    return __as<V>(*reinterpret_cast<const __wide_access<V>*>(from));
  V result;
#pragma unroll
  for (int i = 0; i < N; ++i) result.__at[i] = from[i];
  return result;
}

template <int N, class T>
void __store(__lanes_of<T, N> value, size_t offset, T* to) {
  using V = __vector<T, N>;
  to += offset * N;
  if (__whole_vector_fits<V, N>(to)) {
    *reinterpret_cast<__wide_access<V>*>(to) = __as<__wide_access<V>>(value);
    return;
  }
#pragma unroll
  for (int i = 0; i < N; ++i) to[i] = value.__at[i];
}

// The copy is done at once, so waiting for it is only a barrier.
template <class T>
event_t async_work_group_strided_copy(T* to, const T* from, size_t count, size_t stride, event_t) {
  const size_t from_stride = __isShared(to) ? stride : 1;
  const size_t to_stride = __isShared(to) ? 1 : stride;
  const uint first = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  for (size_t i = first; i < count; i += blockDim.x * blockDim.y * blockDim.z) {
    to[i * to_stride] = from[i * from_stride];
  }
  return 0;
}

template <class T>
event_t async_work_group_copy(T* to, const T* from, size_t count, event_t event) {
  return async_work_group_strided_copy(to, from, count, 1, event);
}

inline void wait_group_events(int, event_t*) { __syncthreads(); }
inline void prefetch(const void*, size_t) {}
