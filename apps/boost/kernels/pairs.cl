// LambdaMART. Each row gathers the pulls of its own pairs, in a fixed order, so that no atomics are
// needed and every device gives the same sums.

// Without a `top`, a row of a longer query meets about this many of the others, evenly spaced.
#define MOST_PARTNERS 256

// A position with less bias than this has had next to no pairs, and is not corrected.
#define LEAST_BIAS 1e-12f

// The range is the queries.
kernel void count_hits(global const uint* starts, global const float2* ranked,
                       global float2* hits) {
  const uint first = starts[get_global_id(0)], end = starts[get_global_id(0) + 1];
  float2 sum = (float2)(0, 0);
  for (uint at = first; at < end; ++at) {
    if (ranked[at].y != 0) sum += (float2)(1, reciprocal(at - first + 1.0f));
    hits[at] = sum;
  }
}

// Leaves each row's gradient and hessian, and the size of its pulls on later rows. `per_unlike`
// has, for each row as it was given, the reciprocal of how many in its query have another label.
// `biases` are of the first `positions` of a query as it was given, for the better row of a pair
// and for the worse. If there are any, `costs` gets each row's losses as the one and as the other.
// The range is the rows.
kernel void pair_up(global const uint* starts, global const uint* query_of,
                    global const uint* order, global const float2* ranked,
                    global const float2* hits, global const float* discounts,
                    global const float* inverse_ideals, global const float* per_unlike,
                    Pairing pairing, ulong key, global const float2* biases, uint positions,
                    global float2* sums, global float* pulls, global float2* costs) {
  const uint at = get_global_id(0), id = query_of[at], first = starts[id], place = at - first;
  const Query query = {starts[id + 1] - first,
                       ranked + first,
                       hits ? hits + first : hits,
                       discounts,
                       inverse_ideals ? inverse_ideals[id] : 0,
                       pairing.has_exponential_gains};
  const float2 own = query.ranked[place];
  const bool divides =
      pairing.divides_by_distance && query.ranked[0].x != query.ranked[query.size - 1].x;
  const uint end = pairing.top == 0 || place < pairing.top ? query.size : pairing.top;
  const uint step = pairing.top == 0 ? (query.size - 1) / MOST_PARTNERS + 1 : 1;
  const uint position = order[at];
  float2 sum = (float2)(0, 0), cost = (float2)(0, 0);
  float pulled = 0;
  for (uint other = step == 1 ? 0 : scramble(key + place) % step; other < end; other += step) {
    const float2 partner = query.ranked[other];
    if (partner.y == own.y) continue;
    const float side = own.y > partner.y ? 1 : -1, lead = side * (own.x - partner.x);
    float worth = swap_worth(query, min(place, other), max(place, other));
    if (divides) worth *= reciprocal(magnitude(lead) + 0.01f);
    // As often as it would come up, if each row drew its partners among those with other labels.
    if (pairing.top == 0) {
      worth *= pairing.pairs_a_row * step *
               (per_unlike[first + position] + per_unlike[first + order[first + other]]);
    }
    const float wrong = sigmoid(-lead);
    if (position < positions && order[first + other] < positions) {
      const float2 ours = biases[position], theirs = biases[order[first + other]];
      const float own_bias = side > 0 ? ours.x : ours.y,
                  their_bias = side > 0 ? theirs.y : theirs.x;
      if (their_bias >= LEAST_BIAS) {
        const float loss = greater(-logarithm(wrong), 0.0f) * worth * reciprocal(their_bias);
        cost += side > 0 ? (float2)(loss, 0) : (float2)(0, loss);
        if (own_bias >= LEAST_BIAS) worth *= reciprocal(own_bias * their_bias);
      }
    }
    const float pull = wrong * worth;
    sum += (float2)(-side * pull, 2 * greater(wrong * (1 - wrong), 1e-16f) * worth);
    if (other > place) pulled += 2 * pull;
  }
  sums[at] = sum;
  pulls[at] = pulled;
  if (positions != 0) costs[first + position] = cost;
}

// Damps the queries that pull hardest, and puts the gradients in the rows' own order.
kernel void finish_pairs(global const uint* starts, global const uint* query_of,
                         global const uint* order, global const float2* sums,
                         global const float* pulls, Pairing pairing, global float2* gradients) {
  const uint at = get_global_id(0), first = starts[query_of[at]];
  const uint pulling = min(pairing.top, starts[query_of[at] + 1] - first);
  float total = 0, factor = pairing.weight;
  for (uint place = 0; place < pulling; ++place) total += pulls[first + place];
  if (pairing.normalises && total > 0)
    factor *= 1.44269504f * (total < 1e-3f ? 1 : logarithm(1 + total) * reciprocal(total));
  gradients[first + order[at]] = sums[at] * factor;
}
