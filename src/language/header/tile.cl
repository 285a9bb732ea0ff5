// Tile products, computed by a sub-group together: sums[r][c] += dot(left row r, right row c).
// An operand is 16 rows of 32 bytes, and the sums are 16 by 16. Follows sub_group.cl.

#define __STOKER_WHOLE_ROWS (STOKER_CPU && STOKER_SUB_GROUP_SIZE <= 16)

// A lane holds the sums where __STOKER_ROWS of the rows cross __STOKER_COLUMNS of the columns.
#if __STOKER_PTX
// The layout of two mma.m16n8 accumulators, side by side.
#define __STOKER_ROWS 2
#define __STOKER_COLUMNS 4
static inline uint __stoker_row(uint r) { return stoker_sub_group_lane() / 4 + 8 * r; }
static inline uint __stoker_column(uint c) {
  return stoker_sub_group_lane() % 4 * 2 + c % 2 + c / 2 * 8;
}
#else
// A CPU's lane has whole rows, which are its vectors. A GPU's has a block that is nearly square, as
// that needs the fewest registers for the operands.
#if __STOKER_WHOLE_ROWS || STOKER_SUB_GROUP_SIZE == 1
#define __STOKER_COLUMNS 16
#else
#define __STOKER_COLUMNS (STOKER_SUB_GROUP_SIZE == 64 ? 2 : 4)
#endif
#define __STOKER_ROWS (STOKER_TILE_SHARE / __STOKER_COLUMNS)
#define __STOKER_LANES_ACROSS (16 / __STOKER_COLUMNS)
static inline uint __stoker_row(uint r) {
  return stoker_sub_group_lane() / __STOKER_LANES_ACROSS * __STOKER_ROWS + r;
}
static inline uint __stoker_column(uint c) {
  return stoker_sub_group_lane() % __STOKER_LANES_ACROSS * __STOKER_COLUMNS + c;
}
#endif

static inline uint stoker_tile_row(uint index) { return __stoker_row(index / __STOKER_COLUMNS); }
static inline uint stoker_tile_column(uint index) {
  return __stoker_column(index % __STOKER_COLUMNS);
}

#define __STOKER_EACH_SPACE(define, ...) define(global, __VA_ARGS__) define(local, __VA_ARGS__)

#define __STOKER_STORE(space, S)                                                     \
  __STOKER_FUNCTION void stoker_tile_store(space S* to, uint stride,                 \
                                           const stoker_sums_##S* sums) {            \
    _Pragma("unroll") for (uint i = 0; i < STOKER_TILE_SHARE; ++i) {                 \
      to[(size_t)stoker_tile_row(i) * stride + stoker_tile_column(i)] = sums->at[i]; \
    }                                                                                \
  }

#define __STOKER_ALIGN (STOKER_CPU ? 64 : 32)

#define __STOKER_SUMS(S)                                              \
  typedef struct {                                                    \
    S at[STOKER_TILE_SHARE] __attribute__((aligned(__STOKER_ALIGN))); \
  } stoker_sums_##S;                                                  \
  __STOKER_FUNCTION void stoker_tile_clear(stoker_sums_##S* sums) {   \
    for (uint i = 0; i < STOKER_TILE_SHARE; ++i) sums->at[i] = 0;     \
  }                                                                   \
  __STOKER_EACH_SPACE(__STOKER_STORE, S)

__STOKER_SUMS(int)
__STOKER_SUMS(float)

// Rounds to TF32's 10 bits of fraction, ties away from zero, the same on every device.
static inline uint __stoker_round_tf32(uint bits) {
  return (bits & 0x7f800000U) == 0x7f800000U ? bits : (bits + 0x1000U) & 0xffffe000U;
}

// The plain form: each lane keeps the rows that its own sums need.

#define __STOKER_READ(from, at) from[at]
#define __STOKER_READ_HALF(from, at) vload_half(at, from)
#define __STOKER_READ_TF32(from, at) as_float(__stoker_round_tf32(as_uint(from[at])))

#define __STOKER_PLAIN_LOADS(space, name, T, depth, read)                                 \
  __STOKER_FUNCTION void stoker_tile_load(stoker_left_##name* tile, const space T* from,  \
                                          uint stride) {                                  \
    _Pragma("unroll") for (uint r = 0; r < __STOKER_ROWS; ++r) {                          \
      _Pragma("unroll") for (uint k = 0; k < depth; ++k) tile->at[r][k] =                 \
          read(from, (size_t)__stoker_row(r) * stride + k);                               \
    }                                                                                     \
  }                                                                                       \
  __STOKER_FUNCTION void stoker_tile_load(stoker_right_##name* tile, const space T* from, \
                                          uint stride) {                                  \
    _Pragma("unroll") for (uint c = 0; c < __STOKER_COLUMNS; ++c) {                       \
      _Pragma("unroll") for (uint k = 0; k < depth; ++k) tile->at[k][c] =                 \
          read(from, (size_t)__stoker_column(c) * stride + k);                            \
    }                                                                                     \
  }

// A CPU's compiler does not make vectors of the plain loops by itself.
#if __STOKER_WHOLE_ROWS
#define __STOKER_ADD_TO_ROW(S, depth)                       \
  S##16 row = ((S##16 *)sums->at)[r];                       \
  _Pragma("unroll") for (uint k = 0; k < depth; ++k) row += \
      left->at[r][k] * ((const S##16 *)right->at)[k];       \
  ((S##16 *)sums->at)[r] = row;
#else
#define __STOKER_ADD_TO_ROW(S, depth)                                         \
  for (uint k = 0; k < depth; ++k) {                                          \
    for (uint c = 0; c < __STOKER_COLUMNS; ++c)                               \
      sums->at[r * __STOKER_COLUMNS + c] += left->at[r][k] * right->at[k][c]; \
  }
#endif

#define __STOKER_PLAIN(name, T, depth, S, read)                                                  \
  typedef struct {                                                                               \
    S at[__STOKER_ROWS][depth];                                                                  \
  } stoker_left_##name;                                                                          \
  typedef struct {                                                                               \
    S at[depth][__STOKER_COLUMNS] __attribute__((aligned(__STOKER_ALIGN)));                      \
  } stoker_right_##name;                                                                         \
  __STOKER_EACH_SPACE(__STOKER_PLAIN_LOADS, name, T, depth, read)                                \
  __STOKER_FUNCTION void stoker_tile_product(                                                    \
      stoker_sums_##S* sums, const stoker_left_##name* left, const stoker_right_##name* right) { \
    _Pragma("unroll") for (uint r = 0; r < __STOKER_ROWS; ++r) { __STOKER_ADD_TO_ROW(S, depth) } \
  }

__STOKER_PLAIN(float, float, 8, float, __STOKER_READ)

#if __STOKER_WHOLE_ROWS

// Bytes on a CPU. They widen to pairs of shorts, which it multiplies and adds in one instruction.

#define __STOKER_PAIRS(from, row)                                            \
  (int16)(as_int8(convert_short16(vload16(0, from + (size_t)(row)*stride))), \
          as_int8(convert_short16(vload16(1, from + (size_t)(row)*stride))))

#define __STOKER_PAIRED_LOADS(space, T)                                                \
  __STOKER_FUNCTION void stoker_tile_load(stoker_left_##T* tile, const space T* from,  \
                                          uint stride) {                               \
    for (uint r = 0; r < __STOKER_ROWS; ++r)                                           \
      *(int16*)tile->at[r] = __STOKER_PAIRS(from, __stoker_row(r));                    \
  }                                                                                    \
  __STOKER_FUNCTION void stoker_tile_load(stoker_right_##T* tile, const space T* from, \
                                          uint stride) {                               \
    for (uint c = 0; c < 16; ++c) {                                                    \
      int pairs[16];                                                                   \
      vstore16(__STOKER_PAIRS(from, c), 0, pairs);                                     \
      for (uint k = 0; k < 16; ++k) tile->at[k][c] = pairs[k];                         \
    }                                                                                  \
  }

// Four rows at a time keep their sums in registers, and share each load of the right operand.
#define __STOKER_BLOCK (__STOKER_ROWS < 4 ? __STOKER_ROWS : 4)

#define __STOKER_PAIRED(T)                                                                       \
  typedef struct {                                                                               \
    int at[__STOKER_ROWS][16] __attribute__((aligned(64)));                                      \
  } stoker_left_##T;                                                                             \
  typedef struct {                                                                               \
    int at[16][16] __attribute__((aligned(64)));                                                 \
  } stoker_right_##T;                                                                            \
  __STOKER_EACH_SPACE(__STOKER_PAIRED_LOADS, T)                                                  \
  __STOKER_FUNCTION void stoker_tile_product(stoker_sums_int* sums, const stoker_left_##T* left, \
                                             const stoker_right_##T* right) {                    \
    for (uint first = 0; first < __STOKER_ROWS; first += __STOKER_BLOCK) {                       \
      int8 block[2 * __STOKER_BLOCK];                                                            \
      _Pragma("unroll") for (uint i = 0; i < 2 * __STOKER_BLOCK; ++i) {                          \
        block[i] = ((int8*)sums->at)[2 * first + i];                                             \
      }                                                                                          \
      _Pragma("unroll 1") for (uint k = 0; k < 16; ++k) {                                        \
        _Pragma("unroll") for (uint i = 0; i < 2 * __STOKER_BLOCK; ++i) {                        \
          block[i] += __stoker_dot_pairs((int8)(left->at[first + i / 2][k]),                     \
                                         ((const int8*)right->at[k])[i % 2]);                    \
        }                                                                                        \
      }                                                                                          \
      _Pragma("unroll") for (uint i = 0; i < 2 * __STOKER_BLOCK; ++i) {                          \
        ((int8*)sums->at)[2 * first + i] = block[i];                                             \
      }                                                                                          \
    }                                                                                            \
  }

__STOKER_PAIRED(char)
__STOKER_PAIRED(uchar)

#elif !__STOKER_PTX

// Bytes on other GPUs stay four to a register, or a lane's operands would fill its registers.

// AMD's compiler would unpack each word once for all the products that use it. That takes four
// times the registers, and minutes to allocate them. An empty statement that claims to change the
// words makes it unpack them where they are used.
#if __STOKER_AMD
#define __STOKER_KEEP_PACKED(a, b, sum) __asm__("" : "+v"(a), "+v"(b) : "v"(sum))
#else
#define __STOKER_KEEP_PACKED(a, b, sum)
#endif

#define __STOKER_PACKED_LOAD(space, Tile, T, count, place)                                \
  __STOKER_FUNCTION void stoker_tile_load(Tile* tile, const space T* from, uint stride) { \
    _Pragma("unroll") for (uint i = 0; i < count; ++i) {                                  \
      const space uint* words = (const space uint*)(from + (size_t)place(i) * stride);    \
      _Pragma("unroll") for (uint k = 0; k < 8; ++k) tile->at[i][k] = words[k];           \
    }                                                                                     \
  }

#define __STOKER_PACKED_OPERAND(Tile, T, count, place) \
  typedef struct {                                     \
    uint at[count][8];                                 \
  } Tile;                                              \
  __STOKER_EACH_SPACE(__STOKER_PACKED_LOAD, Tile, T, count, place)

#define __STOKER_PACKED(T)                                                                       \
  __STOKER_PACKED_OPERAND(stoker_left_##T, T, __STOKER_ROWS, __stoker_row)                       \
  __STOKER_PACKED_OPERAND(stoker_right_##T, T, __STOKER_COLUMNS, __stoker_column)                \
  static inline int __stoker_add_dot_##T(int sum, uint a, uint b) {                              \
    __STOKER_KEEP_PACKED(a, b, sum);                                                             \
    return sum + (T)a * (T)b + (T)(a >> 8) * (T)(b >> 8) + (T)(a >> 16) * (T)(b >> 16) +         \
           (T)(a >> 24) * (T)(b >> 24);                                                          \
  }                                                                                              \
  __STOKER_FUNCTION void stoker_tile_product(stoker_sums_int* sums, const stoker_left_##T* left, \
                                             const stoker_right_##T* right) {                    \
    _Pragma("unroll") for (uint i = 0; i < STOKER_TILE_SHARE; ++i) {                             \
      const uint r = i / __STOKER_COLUMNS, c = i % __STOKER_COLUMNS;                             \
      _Pragma("unroll") for (uint k = 0; k < 8; ++k) {                                           \
        sums->at[i] = __stoker_add_dot_##T(sums->at[i], left->at[r][k], right->at[c][k]);        \
      }                                                                                          \
    }                                                                                            \
  }

__STOKER_PACKED(char)
__STOKER_PACKED(uchar)

#elif __STOKER_PTX < 80

__STOKER_PLAIN(char, char, 32, int, __STOKER_READ)
__STOKER_PLAIN(uchar, uchar, 32, int, __STOKER_READ)

#endif

#if __STOKER_PTX < 80

__STOKER_PLAIN(half, half, 16, float, __STOKER_READ_HALF)
__STOKER_PLAIN(tf32, float, 8, float, __STOKER_READ_TF32)

#else

// The tensor-core form. Counted in bytes, every type has one layout: a lane holds one word from
// each quarter of the tile, in the order top left, bottom left, top right, bottom right.

static inline void __stoker_gather_shared(uint* words, uint address, uint stride) {
  const uint lane = stoker_sub_group_lane();
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address + lane % 16 * stride + lane / 16 * 16)
               : "memory");
}

__STOKER_FUNCTION void __stoker_gather(uint* words, const global char* from, uint stride) {
  const uint lane = stoker_sub_group_lane();
  from += (size_t)(lane / 4) * stride + lane % 4 * 4;
  for (uint i = 0; i < 4; ++i) {
    words[i] = *(const global uint*)(from + (size_t)(i % 2 * 8) * stride + i / 2 * 16);
  }
}

__STOKER_FUNCTION void __stoker_gather(uint* words, const local char* from, uint stride) {
  // CUDA's pointers span every address space, so their number is not the one that PTX needs.
#if __STOKER_CUDA_CPP
  __stoker_gather_shared(words, __stoker_shared_address(from), stride);
#else
  __stoker_gather_shared(words, (uint)(size_t)from, stride);
#endif
}

#define __STOKER_TENSOR_LOAD(space, Tile, T, bytes, round)                                \
  __STOKER_FUNCTION void stoker_tile_load(Tile* tile, const space T* from, uint stride) { \
    __stoker_gather(tile->words, (const space char*)from, stride* bytes);                 \
    for (uint i = 0; i < 4; ++i) tile->words[i] = round(tile->words[i]);                  \
  }

#define __STOKER_TENSOR_OPERAND(Tile, T, bytes, round) \
  typedef struct {                                     \
    uint words[4];                                     \
  } Tile;                                              \
  __STOKER_EACH_SPACE(__STOKER_TENSOR_LOAD, Tile, T, bytes, round)

#define __STOKER_TENSOR(name, T, bytes, round, S, sum, shape)                                    \
  __STOKER_TENSOR_OPERAND(stoker_left_##name, T, bytes, round)                                   \
  __STOKER_TENSOR_OPERAND(stoker_right_##name, T, bytes, round)                                  \
  __STOKER_FUNCTION void stoker_tile_product(                                                    \
      stoker_sums_##S* sums, const stoker_left_##name* left, const stoker_right_##name* right) { \
    _Pragma("unroll") for (uint h = 0; h < 2; ++h) {                                             \
      asm volatile("mma.sync.aligned." shape                                                     \
                   " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"            \
                   : sum(sums->at[2 * h]), sum(sums->at[2 * h + 1]), sum(sums->at[2 * h + 4]),   \
                     sum(sums->at[2 * h + 5])                                                    \
                   : "r"(left->words[0]), "r"(left->words[1]), "r"(left->words[2]),              \
                     "r"(left->words[3]), "r"(right->words[h]), "r"(right->words[h + 2]));       \
    }                                                                                            \
  }

__STOKER_TENSOR(char, char, 1, , int, "+r", "m16n8k32.row.col.s32.s8.s8.s32")
__STOKER_TENSOR(uchar, uchar, 1, , int, "+r", "m16n8k32.row.col.s32.u8.u8.s32")
__STOKER_TENSOR(half, half, 2, , float, "+f", "m16n8k16.row.col.f32.f16.f16.f32")
__STOKER_TENSOR(tf32, float, 4, __stoker_round_tf32, float, "+f",
                "m16n8k8.row.col.f32.tf32.tf32.f32")

#endif
