// Vector loads and stores, and copies by a whole group.

// The address need only be aligned for one element. Where it is aligned for the vector, one wide
// access does instead of N narrow ones.
template <class V>
bool __whole_vector_fits(const void* address) {
  return __shape<V>::lanes != 3 && __isGlobal(address) &&
         ulong(address) % (sizeof(V) < 16 ? sizeof(V) : 16) == 0;
}

template <class V>
struct alignas(sizeof(V) < 16 ? sizeof(V) : 16) __wide_access {
  __element<V> at[sizeof(V) / sizeof(__element<V>)];
};

template <class V, __rounding>
V vload(size_t offset, const __element<V>* from) {
  from += offset * __shape<V>::lanes;
  if (__whole_vector_fits<V>(from)) return as_type<V>(*(const __wide_access<V>*)from);
  V result{};
  __EACH_LANE(V) result.at[i] = from[i];
  return result;
}

template <class, __rounding, class V>
void vstore(V value, size_t offset, __element<V>* to) {
  to += offset * __shape<V>::lanes;
  if (__whole_vector_fits<V>(to)) {
    *(__wide_access<V>*)to = as_type<__wide_access<V>>(value);
    return;
  }
  __EACH_LANE(V) to[i] = value.at[i];
}

// The copy is done at once, so waiting for it is only a barrier.
template <class T>
uint async_work_group_strided_copy(T* to, const T* from, size_t count, size_t stride, uint) {
  const size_t from_stride = __isShared(to) ? stride : 1;
  const size_t to_stride = __isShared(to) ? 1 : stride;
  const uint first = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  for (size_t i = first; i < count; i += blockDim.x * blockDim.y * blockDim.z) {
    to[i * to_stride] = from[i * from_stride];
  }
  return 0;
}

template <class T>
uint async_work_group_copy(T* to, const T* from, size_t count, uint event) {
  return async_work_group_strided_copy(to, from, count, 1, event);
}

inline void wait_group_events(int, uint*) { __syncthreads(); }
inline void prefetch(const void*, size_t) {}
