// Runs of pixels. Most kernels give a sub-group a particle, a sample or a row.

#define LANES STOKER_SUB_GROUP_SIZE
#define LANE stoker_sub_group_lane()
// A ballot, in one register where that holds it.
#if LANES > 32
typedef ulong LaneMask;
#else
typedef uint LaneMask;
#endif

#if STOKER_CPU
typedef float16 Run;
enum { RUN = 16 };
float sum_of_run(Run run) {
  const float8 eight = run.lo + run.hi;
  const float4 four = eight.lo + eight.hi;
  return (four.x + four.z) + (four.y + four.w);
}
#else
typedef float4 Run;
enum { RUN = 4 };
float sum_of_run(Run run) { return (run.x + run.z) + (run.y + run.w); }
#endif

#define greater(a, b) ((a) > (b) ? (a) : (b))
#define SUM(run) stoker_sub_group_reduce_add(sum_of_run(run))

// With many classes in a large box, their spectra pass a device's largest allocation. They are then
// cut into blocks, and a kernel that reads them is built with IN_BLOCKS and launched for each.
#ifndef IN_BLOCKS
#define IN_BLOCKS 0
#endif
uint row_in(Block block, uint row) { return IN_BLOCKS ? row - block.first_row : row; }
bool is_in(Block block, uint row) { return !IN_BLOCKS || row_in(block, row) < block.rows; }

float precision_of(global const float* precisions, global const Input* input, uint shell,
                   Sizes sizes) {
  return precisions[input->optics * sizes.shells + shell] *
         precisions[input->own_noise * sizes.shells + shell];
}

uint row_of(uint sample) { return sample >> SHIFT_BITS; }
uint shift_of(uint sample) { return sample % (1 << SHIFT_BITS); }
