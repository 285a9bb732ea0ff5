// C that C++ would reject, or read differently.
#include "check.h"

typedef enum { RED, GREEN = 5, BLUE } colour;
enum axis { ROWS, COLUMNS };

typedef struct node {
  char flag;
  double weight;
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
  CHECK(n.flag < 0 && n.as.bytes[1] == 1 && sizeof(node) == 24 && sizeof(struct tight) == 5);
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
