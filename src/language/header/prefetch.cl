// PoCL's own prefetch does nothing. This text bypasses the front end, which cannot tell drivers
// apart.
#ifdef POCL_DEVICE_ADDRESS_BITS
static inline void __stoker_prefetch(const global char* first, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 64) __builtin_prefetch((const void*)(size_t)(first + at));
}
#undef prefetch
#define prefetch(first, count) \
  __stoker_prefetch((const global char*)(first), (count) * sizeof *(first))
#endif
