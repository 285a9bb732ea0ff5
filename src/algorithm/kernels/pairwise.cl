// The one order in which Values are combined: neighbours in pairs, then those pairs in pairs, and
// so on, as if the elements were padded with the identity to a power of two. A block whose size is
// a power of two, and which starts at a multiple of its size, is a subtree of that. So tiles,
// sub-groups and runs of any such size give the same bits.

#define WORDS ((sizeof(Value) + 3) / 4)

typedef union {
  uint words[WORDS];
  Value value;
} Words;

INLINE Words words_of(Value value) {
  Words packed = {{0}};
  packed.value = value;
  return packed;
}

#if WIDE
INLINE Value shuffle_value(Value value, uint lane) {
  Words packed = words_of(value);
  UNROLL for (uint word = 0; word < WORDS; ++word) {
    packed.words[word] = stoker_sub_group_shuffle(packed.words[word], lane);
  }
  return packed.value;
}

// One level of the tree across lanes: the total of this lane's subtree and its partner.
INLINE Value join_lanes(Value own, Value partner, bool is_right) {
  return combine(is_right ? partner : own, is_right ? own : partner);
}
#endif

// The subtrees that are complete and have no partner yet, the largest and earliest first.
typedef struct {
  Value subtrees[40];
  uint depth;
} Stack;

// Adds a block, which comes after `earlier` others of its size.
INLINE void push(Stack* stack, Value block, ulong earlier) {
  NO_UNROLL for (; earlier % 2 == 1; earlier /= 2) {
    block = combine(stack->subtrees[--stack->depth], block);
  }
  stack->subtrees[stack->depth++] = block;
}

// All that was pushed, followed by `rest`, which stands for less than a block.
INLINE Value fold(const Stack* stack, Value rest) {
  NO_UNROLL for (uint level = stack->depth; level > 0; --level) {
    rest = combine(stack->subtrees[level - 1], rest);
  }
  return rest;
}

// Combines one or more values, and overwrites them.
INLINE Value combine_all(Value* values, uint count) {
  for (; count > 1; count -= count / 2) {
    for (uint k = 0; k < count / 2; ++k) values[k] = combine(values[2 * k], values[2 * k + 1]);
    if (count % 2 == 1) values[count / 2] = values[count - 1];
  }
  return values[0];
}

// The same for a constant power of two, as code without loops.
#define COMBINE_UNROLLED(values, count)                                           \
  UNROLL for (uint pairs = (count) / 2; pairs > 0; pairs /= 2) {                  \
    UNROLL for (uint k = 0; k < (count) / 2; ++k) {                               \
      if (k < pairs) (values)[k] = combine((values)[2 * k], (values)[2 * k + 1]); \
    }                                                                             \
  }
