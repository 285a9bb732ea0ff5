// The range is the queries.
kernel void score_queries(global const uint* starts, global const float2* ranked,
                          global const float* discounts, global const float* inverse_ideals,
                          uint has_exponential_gains, uint top, global float* scores) {
  const size_t id = get_global_id(0);
  const Query query = {starts[id + 1] - starts[id],
                       ranked + starts[id],
                       0,
                       discounts,
                       inverse_ideals ? inverse_ideals[id] : 0,
                       has_exponential_gains};
  scores[id] = query_score(query, top);
}
