// The built-in header's random numbers, as a user's kernel takes them.

kernel void philox(global const uint* in, global uint* out) {
  in += 6 * get_global_id(0);
  vstore4(stoker_random_philox(vload4(0, in), vload2(2, in)), get_global_id(0), out);
}

// Each item takes its number alone and from its block. Then it adds to one, which must not change
// how that number was rounded.
#define FLOATS(T, lanes)                                                            \
  kernel void draw_##T(ulong seed, ulong first, global T* out) {                    \
    const ulong index = first + get_global_id(0);                                   \
    T block[lanes];                                                                 \
    out += 5 * get_global_id(0);                                                    \
    out[0] = stoker_random_uniform_##T(seed, index);                                \
    vstore##lanes(stoker_random_uniform_##T##lanes(seed, index / lanes), 0, block); \
    out[1] = block[index % lanes];                                                  \
    out[2] = stoker_random_normal_##T(seed, index);                                 \
    vstore##lanes(stoker_random_normal_##T##lanes(seed, index / lanes), 0, block);  \
    out[3] = block[index % lanes];                                                  \
    out[4] = stoker_random_normal_##T##lanes(seed, index).x + 1;                    \
  }

#define INTEGERS(T, lanes)                                                                 \
  kernel void draw_##T(ulong seed, ulong first, T bound, global T* out) {                  \
    const ulong index = first + get_global_id(0);                                          \
    T block[lanes];                                                                        \
    out += 2 * get_global_id(0);                                                           \
    out[0] = stoker_random_integer_##T(seed, index, bound);                                \
    vstore##lanes(stoker_random_integer_##T##lanes(seed, index / lanes, bound), 0, block); \
    out[1] = block[index % lanes];                                                         \
  }

// The header's own step from words to normal numbers, so that a test can choose the words.
#define BOX_MULLER(T, Word)                                                        \
  kernel void box_muller_##T(global const Word* words, global T* out) {            \
    const size_t at = get_global_id(0);                                            \
    vstore2(__stoker_random_point_##T(words[2 * at], words[2 * at + 1]), at, out); \
  }

FLOATS(float, 4)
BOX_MULLER(float, uint)
#ifdef cl_khr_fp64
BOX_MULLER(double, ulong)
FLOATS(double, 2)
#endif
INTEGERS(uint, 4)
INTEGERS(ulong, 2)
