// Which rows an item or a node has.

#define LANES STOKER_SUB_GROUP_SIZE
#define LANE stoker_sub_group_lane()
// A ballot, in one register where that holds it.
#if LANES > 32
typedef ulong LaneMask;
#else
typedef uint LaneMask;
#endif
// A CPU that is given sub-groups takes a GPU's shapes, which tests them.
#define FOR_CPU (STOKER_CPU && LANES == 1)

// A CPU's item takes a run of the rows, and a GPU's items take turns.
#if FOR_CPU
#define FOR_MY_SHARE(at, count)                                           \
  for (size_t at = (count)*get_group_id(0) / get_num_groups(0),           \
              end_ = (count) * (get_group_id(0) + 1) / get_num_groups(0); \
       at < end_; ++at)
#else
#define FOR_MY_SHARE(at, count) \
  for (size_t at = get_global_id(0); at < (count); at += get_global_size(0))
#endif

// The root's rows are all, in order. Others' are in one half of `lists`, by their depth.
#define ROW_AT(lists, rows, depth, at) \
  ((depth) == 0 ? (uint)(at) : (lists)[((depth)&1) * (size_t)(rows) + (at)])

// The first word of a sparse page's row whose entry is `least` or more, or the row's end.
uint first_entry_from(global const int* words, size_t row, int least) {
  uint first = words[row];
  for (uint left = words[row + 1] - first; left != 0; left /= 2)
    first += words[first + left / 2] < least ? left - left / 2 : 0;
  return first;
}

uint2 rows_of(Build build, global const Split* splits) {
  const Split split = splits[build.split];
  const uint middle = split.begin + (uint)split.moved;
  return build.is_right ? (uint2)(middle, split.end) : (uint2)(split.begin, middle);
}
