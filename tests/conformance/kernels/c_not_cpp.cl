// C that C++ would reject, or read differently.
#include "check.h"
#include "widest.h"

typedef enum { RED, GREEN = 5, BLUE } colour;
enum axis { ROWS, COLUMNS };

typedef struct node {
  char flag;
  widest weight __attribute__((aligned(8)));
  union {
    int whole;
    uchar bytes[4];
  } as;
} node;

struct __attribute__((packed)) tight {
  char a;
  int b;
};

constant int kPrimes[] = {2, 3, 5, 7};
const constant float kHalf = 0.5f;

int sum(constant const int* values, int count);
static inline int first(global const void* memory) {
  global const int* values = memory;
  return values[0];
}
float weigh(node n) { return n.weight * kHalf; }

SELF_TEST(c_rules) {
  colour c = 5 + zero;
  c++;
  enum axis direction = COLUMNS - 1;
  CHECK(c == BLUE && direction == ROWS && sizeof(colour) == 4);
  const int new = 1, class = 2, this = 3, template = 4;
  CHECK(new + class + this + template == 10);
  CHECK(weigh((node){1, 3.0 + zero}) == 1.5f);
  node n = {.flag = -1, .weight = 2};
  n.as.whole = 0x0100;
  CHECK(n.flag < 0 && n.as.bytes[1] == 1 && sizeof(node) == 8 + 2 * sizeof(widest) &&
        sizeof(struct tight) == 5);
  CHECK(sum(kPrimes, 4 + zero) == 17);
  report[64] = 42;
  CHECK(first(report + 64) == 42);
  const float narrowed[2] = {zero + 1, 2.0};
  __typeof__(narrowed[0]) copy = narrowed[1];
  CHECK(copy == 2);
 private
  float* restrict p = 0;
  CHECK(narrowed[0] == 1 && p == NULL && 0x1.8p1f == 3);
}

SELF_TEST(gnu_spellings_and_volatile_vectors) {
  __const __signed char small = zero - 1;
  volatile global int2* pair = (volatile global int2*)(report + 64);
  int2 copy = (int2)(small, 2);
  *pair = copy;
  copy = *pair + 1;
  pair[1] = pair[0];
  const int2 second = pair[1];
  CHECK(copy.x == 0 && copy.y == 3 && second.x == -1 && report[67] == 2);
}

int sum(constant const int* values, int count) {
  int total = 0;
#pragma unroll 2
  for (int i = 0; i < count; ++i) total += values[i];
  return total;
}

kernel void callee(global int* out) { out[get_global_id(0)] = get_global_size(0) + 6; }

SELF_TEST(kernels_call_kernels) {
  callee(report + 64);
  CHECK(report[64] == 7);
}

struct trailing {
  short kind;
  float2 at;
} __attribute__((packed));

typedef struct {
  char flag;
} __attribute__((aligned(64))) line;

#pragma pack(push, 2)
struct halved {
  char a;
  long b;
};
#pragma pack(pop)

typedef float quad __attribute__((ext_vector_type(4)));
typedef quad loose4 __attribute__((aligned(4)));
enum __attribute__((packed)) small { TINY = 200 };

SELF_TEST(layouts) {
  CHECK(sizeof(struct trailing) == 10 && sizeof(line) == 64 && sizeof(struct halved) == 10);
  CHECK(sizeof(enum small) == 1 && sizeof(TINY) == 4 && sizeof('a') == 4 && sizeof(1 < 2) == 4);
  CHECK(__builtin_offsetof(struct halved, b) == 2);
  global struct trailing* records = (global struct trailing*)(report + 64);
  records[1].at = (float2)(3, 4 + zero);
  records[1].at.x += 2;
  records[0] = records[1];
  CHECK(records[0].at.x == 5 && records[0].at.y == 4);
  *(global loose4*)(report + 81) = (quad)(1, 2, 3, 4 + zero);
  CHECK(report[84] == as_int(4.0f));
}

struct shelf {
  struct book {
    enum { THIN = 3, THICK } size;
    char title[4];
  } books[2];
  union {
    float weight;
    uint bits;
  };
};
typedef float book;

constant struct shelf kShelves[] = {
    [1] = {.books[1] = {THICK, "four"}, .bits = 7}, [0] = {THIN, "a", THICK, {'b'}, 1.0f}};
constant int* constant kLastPrime = kPrimes + 3;

SELF_TEST(initialisers) {
  constant struct shelf* shelf = kShelves + zero;
  CHECK(sizeof kShelves == 40 && shelf[0].books[1].title[0] == 'b' && shelf[0].bits == 0x3f800000);
  CHECK(shelf[1].books[1].title[3] == 'r' && shelf[1].books[0].size == 0 && shelf[1].bits == 7);
  CHECK(*kLastPrime == 7);
  struct book first = {.title = {[2] = 'c', 'd'}, .size = THICK + zero};
  book weight = 1.5f;
  CHECK(first.size == 4 && first.title[0] == 0 && first.title[3] == 'd' && weight == 1.5f);
  int grid[][2] = {1, 2, [2][1] = zero + 6, 7};
  CHECK(sizeof grid == 32 && grid[1][1] == 0 && grid[2][1] == 6 && grid[3][0] == 7);
  short table[400] = {[0 ... 299] = 3, 4};
  table[zero] += 1;
  CHECK(table[0] == 4 && table[299 + zero] == 3 && table[300 + zero] == 4 &&
        table[399 - zero] == 0);
  CHECK(((int[2]){zero + 8})[1] == 0 && ((short[]){5, 6})[zero + 1] == 6);
}

int count_down(int left[static restrict 1]) { return --left[0]; }

enum { FAR = 1L << 40, FAR_HAS_A_SIGN = -FAR < 0 };

SELF_TEST(statements_and_names) {
#pragma OPENCL FP_CONTRACT OFF
  int rounds = 0;
  while (++rounds < 9)
    ({
      if (rounds == 3 + zero) break;
    });
  CHECK(rounds == 3 && FAR_HAS_A_SIGN && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  int asm = 2 + zero, typeof = 0;
  if (zero == 0) goto skipped;
  float4 unused = (float4)(1);
skipped:
  switch ((ulong)zero - 2) {
    case -2:
      typeof = 5;
  }
  CHECK(typeof == 5 && count_down(&asm) == 1);
  bool flag = zero;
  flag--;
  flag++;
  CHECK(flag == 1 && __func__[0] == 's' && sizeof __func__ == 21);
  extern constant short kDefinedLater;
  CHECK(kDefinedLater == 11);
  volatile node source = {1, 2};
  const node copy = source;
  global void* raw = report + 64;
  *(zero ? report : (global int*)raw) = copy.weight;
  CHECK(report[64] == 2 && ({
                             int twice = 2 * asm;
                             twice;
                           }) == 2);
}

constant short kDefinedLater = 11;

SELF_TEST(promotions_choose_overloads) {
  const uchar big = 250 + zero;
  const short side = 1000 + zero;
  const bool yes = zero == 0;
  CHECK(add_sat(big, big) == 255 && add_sat(+big, +big) == 500 && mul24(side, side) == 1000000);
  CHECK(!any(big) && !all(zero == 0) && clz(zero ? big : big) == 24);
  SAME((short2)yes, (short2)(-1, -1));
  SAME((uchar2) true, (uchar2)(255, 255));
  SAME((__typeof__((uint2)(0)) const)(big, 1), (uint2)(250, 1));
  global uint* word = (global uint*)report + 64;
  *word = UINT_MAX;
  CHECK(atomic_min(word, 5) > 0 && *word == 5);
  CHECK(__OPENCL_C_VERSION__ < CL_VERSION_2_0);
  enum axis unsigned_enum = ROWS;
  CHECK(unsigned_enum - 1 > 0 && ROWS - 1 < 0);
}
