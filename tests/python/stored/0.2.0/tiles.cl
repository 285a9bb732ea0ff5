#include "value.h"
kernel void tiles(global int* out) {
  for (volatile int wait = 0; wait < 3000; ++wait) {}
  for (int i = 0; i < EACH; ++i) out[get_global_id(0) * EACH + i] = VALUE;
}