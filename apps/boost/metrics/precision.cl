float query_score(Query query, uint top) {
  const uint count = min(top, query.size);
  float hits = 0;
  for (uint at = 0; at < count; ++at) hits += query.ranked[at].y;
  return hits * reciprocal((float)count);
}
