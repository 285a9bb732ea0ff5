// What a ranking objective's `swap_worth` and a ranking metric's `query_score` are given: one
// query's rows, in the order of their margins.

#define NOTHING_RELEVANT (-1.0f)

typedef struct {
  uint size;
  global const float2* ranked;  // each row's margin and label
  // Up to and with each row: the relevant ones, and the sum of 1 / (place + 1) over those.
  global const float2* hits;
  global const float* discounts;  // by place
  float inverse_ideal;            // of the best discounted gain, or 0 if that is 0
  uint has_exponential_gains;
} Query;

float gain_at(Query query, uint place) {
  const float label = query.ranked[place].y;
  return query.has_exponential_gains ? (float)((1u << (uint)label) - 1) : label;
}

// `order` has each query's rows by their margins, counted from its first. The range is the rows.
kernel void arrange(global const uint* starts, global const uint* query_of,
                    global const uint* order, global const float* margins,
                    global const float* labels, global float2* ranked) {
  const size_t at = get_global_id(0), row = starts[query_of[at]] + order[at];
  ranked[at] = (float2)(margins[row], labels[row]);
}
