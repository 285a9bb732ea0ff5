float query_score(Query query, uint top) {
  if (query.inverse_ideal == 0) return NOTHING_RELEVANT;
  float sum = 0;
  for (uint at = 0; at < min(top, query.size); ++at)
    sum += gain_at(query, at) * query.discounts[at];
  return sum * query.inverse_ideal;
}
