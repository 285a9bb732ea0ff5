// The kernel's side of HiddenLaunch, and the work-item functions that need it. It is compiled both
// as OpenCL C and as CUDA C++. The driver's own functions know only the current piece of a launch.

typedef struct {
  ulong items[3];
  ulong groups[3];
  ulong first_group[3];
  ulong first_item[3];
  uint piece_items[3];
  uint dimensions;
} __stoker_launch;

// Constant indices keep the struct in registers.
#define __STOKER_PICK(field, d, otherwise) \
  (d == 0 ? at.field[0] : d == 1 ? at.field[1] : d == 2 ? at.field[2] : otherwise)

static inline size_t __stoker_get_global_id(uint d, __stoker_launch at) {
  return get_global_id(d) + __STOKER_PICK(first_item, d, 0);
}

static inline size_t __stoker_get_global_offset(uint d, __stoker_launch at) {
  return __STOKER_PICK(first_item, d, 0) - __STOKER_PICK(first_group, d, 0) * get_local_size(d);
}

static inline size_t __stoker_get_group_id(uint d, __stoker_launch at) {
  return get_group_id(d) + __STOKER_PICK(first_group, d, 0);
}

static inline size_t __stoker_get_global_size(uint d, __stoker_launch at) {
  return __STOKER_PICK(items, d, 1);
}

static inline size_t __stoker_get_num_groups(uint d, __stoker_launch at) {
  return __STOKER_PICK(groups, d, 1);
}

static inline uint __stoker_get_work_dim(__stoker_launch at) { return at.dimensions; }

static inline bool __stoker_is_padding(__stoker_launch at) {
  return ((uint)get_global_id(0) >= at.piece_items[0]) |
         ((uint)get_global_id(1) >= at.piece_items[1]) |
         ((uint)get_global_id(2) >= at.piece_items[2]);
}
